"""The real loop over fake fleets, with faults and races that a seed decides."""

"""The commands that keep a fleet right without a person: remediate and schedule."""

"""A check for the example role inventories/roles/scratch, on a lab node."""

SCRATCH = {
    "command": ["mountpoint", "-q", "/scratch"],
    "impact": "down",
    "role": "./roles/scratch",
    "vars": {"scratch_source": "tmpfs", "scratch_type": "tmpfs"},
    "disruption": "restart",
}

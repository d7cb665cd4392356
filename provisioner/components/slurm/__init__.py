"""A node under Slurm. Draining it is the job of rollout/schedulers."""

"""A real Slurm cluster on a lab's nodes."""

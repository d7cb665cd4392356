"""What an administrator sees of a lab's Slurm cluster, and does to it, on the login node."""

import shlex

from lab.slurm.cluster import LOGIN
from tests.nodes.fleet import until

# It keeps a GPU open until it is told to end.
_JOB = "exec 3< /dev/nvidia0; until [ -e /run/finish ]; do sleep 0.5; done"


class Cluster:
    def __init__(self, fleet):
        self.fleet = fleet
        self.nodes = [name for name in fleet.lab.addresses if name != LOGIN]
        until(lambda: all(self.state(node) == "idle" for node in self.nodes), 60)

    def sh(self, script):
        return self.fleet.sh(script, LOGIN)

    def state(self, node):
        return self.sh(f"sinfo --noheader --nodes {node} --format %T")

    def reason(self, node):
        """With who gave it, and when."""
        return self.sh(f"sinfo --noheader --nodes {node} --format '%E|%u|%H'")

    def booted(self, node):
        return self.sh(f"scontrol show node {node} | grep -o 'BootTime=[^ ]*'")

    def start_job(self, node):
        job = self.sh(
            f"sbatch --parsable --chdir /tmp --nodelist {node} --gres gpu:1 --time 60 "
            f"--wrap {shlex.quote(_JOB)}"
        )
        until(lambda: self.job(job) == "RUNNING", 60)
        return job

    def finish_job(self, node):
        self.fleet.sh("touch /run/finish", node)

    def job(self, job):
        """Its state, and how often it was requeued if it ever was."""
        shown = self.sh(f"scontrol --oneliner show job {job}").split()
        fields = dict(word.partition("=")[::2] for word in shown)
        if fields["Restarts"] != "0":
            return f"{fields['JobState']} after {fields['Restarts']} restarts"
        return fields["JobState"]

    def driver_seen_by_a_job(self, node):
        """The job asks for all four GPUs."""
        query = "nvidia-smi --query-gpu=driver_version --format=csv,noheader"
        job = f"srun --immediate=30 --chdir /tmp --nodelist {node} --gres gpu:4 {query}"
        [version] = set(self.sh(job).split())
        return version

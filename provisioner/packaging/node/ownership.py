"""Which package a file belongs to. This reads the whole database, so it is kept for trouble."""

import shutil

from provisioner.remote.shell import TIMED_OUT, Failure, Output, run


def owner(path: str) -> str:
    """The package's name, also for a file that was deleted. Empty if there is none."""
    # Packages may know a file by its name from before /lib was merged into /usr.
    other_name = path[len("/usr") :] if path.startswith("/usr/") else "/usr" + path
    for name in (path, other_name):
        if shutil.which("dpkg-query"):
            done = _answered(run(["dpkg-query", "--search", name], 60))
        else:
            done = _answered(run(["rpm", "--query", "--file", "--queryformat=%{NAME}\n", name], 60))
        if done.rc == 0:
            return done.out.splitlines()[-1].split(":")[0]
    return ""


def _answered(done: Output) -> Output:
    if done.rc == TIMED_OUT:
        raise Failure(done.err)
    return done

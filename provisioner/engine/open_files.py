"""The limit on open files, which is 1,024 on many systems and too low for a large --forks."""

import resource

# A worker's pipes, or a play's terminal and files, with room to spare.
_FOR_A_FORK = 16


def allow_for(forks: int) -> None:
    """Raise it as far as the hard limit permits. Ansible's processes inherit it."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _FOR_A_FORK * forks
    if hard != resource.RLIM_INFINITY:
        wanted = min(wanted, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def shortage(forks: int) -> str:
    """A likely cause of a play that has broken down, or nothing. Ansible does not name it."""
    soft, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or soft >= _FOR_A_FORK * forks:
        return ""
    return (
        f"This machine allows {soft} open files, which may be too few for --forks {forks}: "
        "lower --forks, or raise `ulimit -n`.\n"
    )

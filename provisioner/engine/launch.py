"""ansible-playbook, with less time spent in the garbage collector."""

import gc
import os

if __name__ == "__main__":
    gc.set_threshold(100_000)
    # A worker is forked for each node, and would copy every page that its collector visits.
    os.register_at_fork(before=gc.freeze)

    from ansible.cli.playbook import main

    main()

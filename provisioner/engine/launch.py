"""ansible-playbook, without the emptied variables, and with less garbage collection."""

import gc
import os

if __name__ == "__main__":
    for name in [name for name, value in os.environ.items() if not value]:
        del os.environ[name]
    gc.set_threshold(100_000)
    # A worker is forked for each node, and would copy every page that its collector visits.
    os.register_at_fork(before=gc.freeze)

    from ansible.cli.playbook import main

    main()

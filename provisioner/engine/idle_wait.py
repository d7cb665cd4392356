"""Keep Ansible from spinning while it has more nodes to reach than forks.

Its strategies look for a free worker ten thousand times a second, and have no setting for that.
"""

from multiprocessing.connection import wait
from typing import Any

from ansible.plugins.strategy import StrategyBase

# A worker's end wakes the wait at once, unless a process that it has forked lives on.
_LOOK_AGAIN_SECONDS = 0.2


def sleep_while_workers_are_busy() -> None:
    queue_task = StrategyBase._queue_task

    def queue_task_once_a_worker_is_free(strategy: Any, *arguments: Any, **keywords: Any) -> None:
        workers = strategy._workers
        while all(worker and worker.is_alive() for worker in workers):
            wait([worker.sentinel for worker in workers], _LOOK_AGAIN_SECONDS)
        queue_task(strategy, *arguments, **keywords)

    StrategyBase._queue_task = queue_task_once_a_worker_is_free

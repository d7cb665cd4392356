"""How far a run has got with one node, and the only ways in which that can change."""

from enum import Enum, auto


class Stage(Enum):
    IDLE = auto()  # the run does not hold the node
    LOCKING = auto()  # the lock has been asked for, and may have been taken
    LOCK_MISSED = auto()  # another run has the lock, or the node did not answer
    WORKING = auto()  # under the lock, with nothing disruptive begun
    DISRUPTED = auto()  # under the lock, with a disruptive pass begun
    LOCKED_IDLE = auto()  # still under the lock, with nothing going on

    @property
    def holds_lock(self) -> bool:
        """Whether the run must unlock the node before it ends."""
        return self not in (Stage.IDLE, Stage.LOCK_MISSED)

    @property
    def is_in_flight(self) -> bool:
        """Whether an interruption now would leave work on the node unfinished."""
        return self not in (Stage.IDLE, Stage.LOCKED_IDLE)

    def after(self, transition: "Transition") -> "Stage":
        if self not in _NEXT_STAGE[transition]:
            raise ValueError(f"{transition.name} cannot happen to a node that is {self.name}")
        return _NEXT_STAGE[transition][self]


class Transition(Enum):
    ASK_FOR_LOCK = auto()
    GET_LOCK = auto()
    MISS_LOCK = auto()
    DISRUPT = auto()
    END_WORK = auto()  # the work has ended, or was interrupted
    UNLOCK = auto()


_NEXT_STAGE = {
    Transition.ASK_FOR_LOCK: {Stage.IDLE: Stage.LOCKING, Stage.LOCKED_IDLE: Stage.LOCKING},
    Transition.GET_LOCK: {Stage.LOCKING: Stage.WORKING},
    Transition.MISS_LOCK: {Stage.LOCKING: Stage.LOCK_MISSED},
    Transition.DISRUPT: {Stage.WORKING: Stage.DISRUPTED, Stage.DISRUPTED: Stage.DISRUPTED},
    Transition.END_WORK: {
        Stage.LOCKING: Stage.LOCKED_IDLE,
        Stage.LOCK_MISSED: Stage.IDLE,
        Stage.WORKING: Stage.LOCKED_IDLE,
        Stage.DISRUPTED: Stage.LOCKED_IDLE,
    },
    Transition.UNLOCK: {Stage.LOCKED_IDLE: Stage.IDLE},
}

"""The features that `DispatchObserver` adds. `docs/observations.md` explains each."""

from enum import IntEnum


class Situation(IntEnum):
    """About the deciding train and the railway as a whole."""

    TIME_GONE = 0
    HORIZON = 1
    RUN_SHARE = 2
    TIME_NEEDED = 3
    DEMAND = 4
    TO_COME = 5
    QUICKER_TO_COME = 6
    JAMMED = 7
    HELD_LONG = 8
    HOLDS_UP = 9
    HOLDS_UP_LONGEST = 10
    PACE = 11


class Outlook(IntEnum):
    """About one exit, open or closed. All are 0 for one that does not lead to the target."""

    EXISTS = 0
    CLOSED_FOR = 1
    COST = 2
    SPARE = 3
    TOO_LATE = 4
    LATE = 5
    OBSTACLE = 6
    OBSTACLE_STOOD = 7
    OBSTACLE_PACE = 8
    OBSTACLE_HOLDS_UP = 9
    OBSTACLE_YIELDS = 10
    CIRCLE = 11
    CIRCLE_HAS_CHOICE = 12
    JAM_NEARNESS = 13
    JAM_STOOD = 14
    WAY_ROUND_JAMS = 15
    WAY_ROUND_JAMS_BEST = 16
    WAY_ROUND_TRAFFIC = 17
    WAY_ROUND_TRAFFIC_BEST = 18
    ROOM = 19
    ROOM_NEARNESS = 20
    FOLLOWS = 21
    WITH_FLOW = 22
    AGAINST_FLOW = 23
    SLOWS_LATER = 24
    SLOWED_LATER = 25


class Trap(IntEnum):
    """What `ClearanceObserver` adds about one exit. All are 0 for a closed one."""

    TANGLE = 0
    NEEDS_DETOUR = 1
    TRAPPED = 2
    SEALED = 3
    SPRINGS_TRAP = 4


SITUATION, OUTLOOK, TRAP = len(Situation), len(Outlook), len(Trap)

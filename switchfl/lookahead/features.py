"""The features of `LookaheadObserver`. `docs/observations.md` explains each."""

from enum import IntEnum


class Shared(IntEnum):
    """About the deciding train and the railway as a whole."""

    DEPARTING = 0
    SPEED = 1
    SLACK = 2
    HORIZON_SLACK = 3
    HOPELESS = 4
    WAY_LEFT = 5
    HELD = 6
    ON_SWITCH = 7
    IN_THE_WAY = 8
    FOLLOWERS = 9
    DENSITY = 10
    STANDING = 11
    QUEUED = 12


class Exit(IntEnum):
    """About the usual route from one exit. All are 0 for a closed exit."""

    OPEN = 0
    USUAL = 1
    EXTRA_COST = 2
    DETOUR = 3
    HEAD_ON = 4
    HEAD_ON_NEARNESS = 5
    CAN_LET_PASS = 6
    NO_ESCAPE = 7
    NO_ESCAPE_FOR_IT = 8
    ONCOMING = 9
    ONCOMING_NEARNESS = 10
    OPPOSED = 11
    WAIT_CAUSED = 12
    WAIT_AHEAD = 13
    MEETING_NEARNESS = 14
    PASSING_PLACE = 15
    PASSING_PLACE_FULL = 16
    AGAINST_TRAFFIC = 17
    AHEAD = 18
    STANDING_AHEAD = 19
    SLOWER_AHEAD = 20
    BROKEN_AHEAD = 21
    DEADLOCK_AHEAD = 22
    BLOCKS_SWITCH = 23
    SLOWS_OTHERS = 24
    CROWD = 25


SHARED, PER_EXIT = len(Shared), len(Exit)

"""An observer and rewards of a user's own, to be named on the command line."""

import numba

from switchfl.observer import CompiledObserver


@numba.njit
def _see_time(world, out):
    out[0] = world.tick / world.timetable.horizon


class Clock(CompiledObserver):
    size = 1
    function = staticmethod(_see_time)


def flat_fee(closed, trains, horizons, fee=1.0):
    return closed.tau * 0.0 - fee

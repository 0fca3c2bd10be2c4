"""Breakdowns and departure delays. Once one has struck, the two are alike."""

import math

import numpy as np

from ..compiled import inlined, kernel
from ..scenario import DepartureDelays
from .rng import GOLDEN, bits_at
from .state import DelayDraws, Episode, TrainState, World

_HALF = np.uint64(32)
_LOW_HALF = np.uint64(2**32 - 1)
_DRAWS_PER_TRAIN = 2**32  # part of what a seed means, so it must never change


def delay_draws(delays: DepartureDelays | None) -> DelayDraws:
    if delays is None:
        return DelayDraws()
    return DelayDraws(
        odds=round(-math.expm1(-delays.rate) * 2**32),
        shortest=delays.shortest,
        longest=delays.longest,
        seed=int(np.uint64(delays.seed).view(np.int64)),
    )


def delays_of_train(delays: DepartureDelays, handle: int) -> DepartureDelays:
    """The delays under which train 0 meets those of train `handle`."""
    return delays._replace(seed=(delays.seed + handle * _DRAWS_PER_TRAIN * int(GOLDEN)) % 2**64)


@kernel
def drawn_delay(draws: DelayDraws, handle: int, tick: int) -> int:
    """The ticks for which a train is held from `tick` on, if it stands on a waypoint then. Mostly 0."""
    bits = bits_at(draws.seed, int(handle) * _DRAWS_PER_TRAIN + tick)
    if np.int64(bits >> _HALF) >= draws.odds:
        return 0
    return int(draws.shortest + (np.int64(bits & _LOW_HALF) * (draws.longest - draws.shortest + 1) >> 32) + 1)


@inlined
def on_waypoint(world: World, train: np.record) -> bool:
    """Whether a train on the map is on its start or on a platform of any of its stops."""
    found = train.node == train.start
    for number in range(train.first_platform, train.end_platform):
        found |= world.timetable.platforms[number].node == train.node
    return found


@inlined
def strike_delays(episode: Episode) -> None:
    """Begin this tick's departure delays. No train that they could strike is asleep."""
    world = episode.world
    for index in range(world.awake_count):
        handle = world.awake[index]
        train = world.trains[handle]
        if (train.state == TrainState.STOPPED) & (train.near_platform | (train.node == train.start)):
            duration = drawn_delay(episode.setup.delays, handle, world.tick)
            if duration > 0 and on_waypoint(world, train):
                break_down(world, train, duration)


@inlined
def break_down(world: World, train: np.record, duration: int) -> None:
    """As in Flatland, nothing strikes a train that is held already."""
    if train.broken_until >= world.tick:
        return
    train.broken_until = world.tick + duration - 1
    world.broken_until = max(world.broken_until, train.broken_until)
    if train.line >= 0:
        reservation = world.reservations[train.line]
        reservation.broken_until = max(reservation.broken_until, train.broken_until)

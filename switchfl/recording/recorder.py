"""Replays an episode from its log, and keeps what happened on every tick."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np

from ..compiled import kernel, records
from ..deadlocks import Deadlock, StuckTrain, group_deadlocks, train_ahead
from ..engine.signalling import is_dwelling
from ..engine.state import TrainState, World
from ..engine.timing import moves_left
from ..scenario import Scenario
from .replay import ActionReplay, start_replay


class Status(IntEnum):
    """What a viewer is told about a train."""

    NOT_DUE = 0
    WAITING_TO_DEPART = 1
    MOVING = 2
    HELD = 3
    AT_STOP = 4
    BROKEN_DOWN = 5
    DEADLOCKED = 6
    ARRIVED = 7


SIGHTING = records(
    train=np.int32,
    tick=np.int32,
    node=np.int32,  # -1 off the map
    reserved_to=np.int32,  # the last node of its reservation; -1 if it holds nothing ahead
    behind=np.int32,  # if it is held or waits to depart: the train in its way, or -1
    exit=np.int8,
    status=np.int8,
)


@dataclass(frozen=True, eq=False)
class Recording:
    """An episode. `sightings` has a row whenever a train changes; it and `decisions` go by train, then tick.

    A decision at tick t is taken in the state of tick t, and shows in the state of tick t + 1.
    """

    scenario: Scenario
    departures: str
    outcome: Any
    sightings: np.ndarray
    decisions: np.ndarray
    stuck: dict[int, StuckTrain]
    is_direct: bool = False  # a Flatland policy drove the trains, so there are no `decisions`

    @property
    def ticks(self) -> int:
        return int(self.outcome.ticks)

    @cached_property
    def deadlocks(self) -> list[Deadlock]:
        return group_deadlocks(self.stuck)

    def at(self, tick: int) -> np.ndarray:
        """The latest sighting of each train."""
        keys = self._key(np.arange(len(self.scenario.trains)), min(max(tick, 0), self.ticks))
        return self.sightings[np.searchsorted(self._keys, keys, side="right") - 1]

    def waits_at(self, tick: int) -> dict[int, tuple[int, ...]]:
        return {handle: train.waits_for for handle, train in self.stuck.items() if train.tick <= tick}

    @cached_property
    def _keys(self) -> np.ndarray:
        return self._key(self.sightings["train"], self.sightings["tick"])

    def _key(self, trains: np.ndarray, ticks: Any) -> np.ndarray:
        return trains.astype(np.int64) * (self.ticks + 1) + ticks


def record_episode(scenario: Scenario, departures: str, choices: Any, *, may_end_early: bool = False) -> Recording:
    """Play `choices`, one action for each decision with an open exit. A log that does not fit raises.

    A Flatland policy's actions, as a table of ticks by trains, may stand in for the choices.
    With `may_end_early`, the recording ends where the choices do, as after a router's failure.
    """
    replay = start_replay(scenario, departures, choices, keep_decisions=True)
    world, seen, sightings, stuck = replay.world, np.full(len(scenario.trains), -1, SIGHTING), [], {}
    while True:
        with replay.stuck_trains_marked() as marked:
            for handle in np.flatnonzero(marked & (seen["status"] != Status.DEADLOCKED)).tolist():
                stuck[handle] = StuckTrain(world.tick, replay.blockers_of(handle))
            before, seen = seen, sight_trains(world)
        # The engine suspects only standing trains, but a stuck one may yet roll to the end of its cell.
        seen["status"][before["status"] == Status.DEADLOCKED] = Status.DEADLOCKED
        before["tick"] = world.tick
        sightings.append(seen[seen != before])
        replay.play_until((tick := world.tick) + 1)
        if world.tick == tick:
            break
    replay.check_end(may_end_early)
    sighted, decisions = _by_train(np.concatenate(sightings)), _by_train(replay.decisions)
    return Recording(
        scenario, departures, replay.outcome(), sighted, decisions, stuck, isinstance(replay, ActionReplay)
    )


def _by_train(rows: np.ndarray) -> np.ndarray:
    return rows[np.argsort(rows["train"], kind="stable")]


def sight_trains(world: World) -> np.ndarray:
    """One `SIGHTING` for each train, as of now."""
    sightings = np.zeros(world.train_count, SIGHTING)
    _sight_trains(world, sightings)
    return sightings


@kernel
def _sight_trains(world: World, sightings: np.ndarray) -> None:
    for handle in range(world.train_count):
        train, seen = world.trains[handle], sightings[handle]
        seen.train, seen.tick, seen.node, seen.exit = handle, world.tick, train.node, train.exit
        seen.status, seen.reserved_to = _status(world, train), _reserved_to(world, train)
        stands = seen.status == Status.HELD or seen.status == Status.WAITING_TO_DEPART
        seen.behind = train_ahead(world, train) if stands else -1


@kernel
def _status(world: World, train: np.record) -> Status:
    if train.state == TrainState.DONE:
        return Status.ARRIVED
    if train.node >= 0 and train.stuck:
        return Status.DEADLOCKED
    if train.node < 0 and world.tick < train.earliest_departure:
        return Status.NOT_DUE
    if train.broken_until >= max(world.tick, 1):
        return Status.BROKEN_DOWN
    if train.node < 0:
        return Status.WAITING_TO_DEPART
    if train.state == TrainState.MOVING:
        return Status.MOVING
    at_stop = is_dwelling(world, train) or train.dwell_until == world.tick
    served_just_now = train.last_moved == world.tick - 1 and _on_platform(world, train)
    return Status.AT_STOP if at_stop or served_just_now else Status.HELD


@kernel
def _on_platform(world: World, train: np.record) -> bool:
    return (world.timetable.platforms[train.first_platform : train.end_platform]["node"] == train.node).any()


@kernel
def _reserved_to(world: World, train: np.record) -> int:
    if train.node < 0 or train.line < 0:
        return -1
    nodes, last = world.track.nodes, -1
    node = train.next_node
    for _ in range(world.track.lines[train.line].length):
        if node < 0 or nodes[node].junction:
            break
        last, node = node, nodes[node].ahead[0]
        if moves_left(world, train, last) == 0:
            break
    return last

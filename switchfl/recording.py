"""Replays an episode from its choices, and keeps what happened on every tick."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Annotated, Any

import numpy as np

from .compiled import Bundle, kernel, records, table
from .deadlocks import Deadlock, StuckTrain, blockers_of, group_deadlocks, oncoming_at_exit
from .engine.episode import answer, find_decision, finish_tick, load
from .engine.signalling import is_departure, is_dwelling
from .engine.state import STOP, Closure, Episode, TrainState, World
from .engine.timing import moves_left
from .scenario import Scenario
from .simulation import Simulation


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
    exit=np.int8,
    status=np.int8,
)

DECISION = records(
    train=np.int32,
    tick=np.int32,
    repeats=np.int32,  # the number of ticks in a row on which the decision was just the same
    entry=np.int32,
    blockers=(np.int32, 2),  # for each exit: the train that closes it, where one is known
    closures=(np.int8, 2),
    action=np.int8,
    departure=np.bool_,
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


class _Tape(Bundle):
    choices: Annotated[np.ndarray, table(np.int8)]
    latest: Annotated[np.ndarray, table(DECISION)]  # by train: the decision that it may yet repeat
    finished: Annotated[np.ndarray, table(DECISION)]  # those that the present tick has ended
    choices_used: int
    finished_count: int


def record_episode(scenario: Scenario, departures: str, choices: Any, *, may_end_early: bool = False) -> Recording:
    """Play `choices`, one action for each decision with an open exit. A log that does not fit raises.

    With `may_end_early`, the recording ends where the choices do, as after a router's failure.
    """
    actions = np.asarray(choices)
    if actions.ndim != 1 or not np.isin(actions, range(STOP + 1)).all():
        raise ValueError("the choices must be a list of the actions 0, 1 and 2")
    simulation, count = Simulation([scenario], departures, every_decision=True), len(scenario.trains)
    episode, world = simulation.episode, simulation.world
    tape = _Tape(choices=actions.astype(np.int8), latest=np.zeros(count, DECISION), finished=np.zeros(count, DECISION))
    load(episode, scenario.setup, 0)
    seen, sightings, decisions, stuck = np.full(count, -1, SIGHTING), [], [], {}
    while True:
        with simulation.stuck_trains_marked() as marked:
            for handle in np.flatnonzero(marked & (seen["status"] != Status.DEADLOCKED)).tolist():
                stuck[handle] = StuckTrain(world.tick, blockers_of(world, handle))
            before, seen = seen, sight_trains(world)
        # The engine suspects only standing trains, but a stuck one may yet roll to the end of its cell.
        seen["status"][before["status"] == Status.DEADLOCKED] = Status.DEADLOCKED
        before["tick"] = world.tick
        sightings.append(seen[seen != before])
        if simulation.over:
            break
        played = _play_tick(episode, tape)
        decisions.append(tape.finished[: tape.finished_count].copy())
        if not played:
            if tape.choices_used < len(actions):
                raise simulation.refusal(int(actions[tape.choices_used]))
            if not may_end_early:
                raise ValueError(f"the choices end at tick {world.tick}, before the episode does")
            break
    if tape.choices_used < len(actions):
        raise ValueError(f"the episode takes {tape.choices_used:,} choices, but there are {len(actions):,}")
    decisions.append(tape.latest[tape.latest["repeats"] > 0])
    return Recording(scenario, departures, simulation.outcome(), _by_train(sightings), _by_train(decisions), stuck)


def _by_train(parts: list[np.ndarray]) -> np.ndarray:
    rows = np.concatenate(parts)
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


@kernel
def _play_tick(episode: Episode, tape: _Tape) -> bool:
    """Take one tick's decisions and move the trains. False means that the next choice is missing or masked."""
    world = episode.world
    tape.finished_count = 0
    while find_decision(episode):
        action = STOP
        if episode.mask[0] or episode.mask[1]:
            if tape.choices_used == len(tape.choices) or not episode.mask[tape.choices[tape.choices_used]]:
                return False
            action = tape.choices[tape.choices_used]
            tape.choices_used += 1
        _note_decision(world, tape, action)
        answer(episode, action)
    finish_tick(episode)
    return True


@kernel
def _note_decision(world: World, tape: _Tape, action: int) -> None:
    latest, blockers = tape.latest[world.train], (_blocker(world, 0), _blocker(world, 1))
    same = latest.tick + latest.repeats == world.tick and latest.entry == world.entry and latest.action == action
    for exit in range(2):
        same = same and latest.closures[exit] == world.closures[exit] and latest.blockers[exit] == blockers[exit]
    departure = is_departure(world, world.trains[world.train])
    if latest.repeats > 0:
        if same and latest.departure == departure:
            latest.repeats += 1
            return
        tape.finished[tape.finished_count] = latest
        tape.finished_count += 1
    latest.train, latest.tick, latest.repeats, latest.entry = world.train, world.tick, 1, world.entry
    latest.action, latest.departure = action, departure
    for exit in range(2):
        latest.closures[exit], latest.blockers[exit] = world.closures[exit], blockers[exit]


@kernel
def _blocker(world: World, exit: int) -> int:
    train, closure = world.trains[world.train], world.closures[exit]
    if closure == Closure.ONCOMING_TRAIN:
        return oncoming_at_exit(world, train, world.entry, exit, False)
    if closure == Closure.SWITCH_TAKEN or closure == Closure.START_TAKEN:
        node = train.start if closure == Closure.START_TAKEN else world.entry
        resource = world.resources[world.track.nodes[node].resource]
        return resource.occupant if resource.occupant >= 0 else resource.entering
    return -1

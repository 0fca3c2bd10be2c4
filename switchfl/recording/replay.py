"""Plays an episode again from its log, with no router.

A router's log has one action for each decision with an open exit. That of a Flatland policy has the trains' actions,
as a table of ticks by trains.
"""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np

from ..compiled import Bundle, kernel, records, table
from ..deadlocks import blockers_of, closing_train
from ..engine.episode import answer, find_decision, finish_tick, load
from ..engine.setup import setup_of
from ..engine.signalling import is_departure
from ..engine.state import STOP, Episode, TrainAction, World
from ..engine.tick import step_trains
from ..scenario import Scenario
from ..simulation import Simulation
from ..simulation.direct import jammed_trains, obey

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


class BadLog(ValueError):
    """The log is no complete, legal episode on its scenario."""


def replay(scenario: Scenario, departures: str, log: Any, keep_train_actions: bool = False) -> "Replay":
    """The finished replay of a whole log."""
    episode = start_replay(scenario, departures, log, keep_train_actions=keep_train_actions)
    episode.play_until(scenario.horizon)
    episode.check_end()
    return episode


def start_replay(
    scenario: Scenario, departures: str, log: Any, *, keep_decisions: bool = False, keep_train_actions: bool = False
) -> "Replay":
    """A replay at tick 0, of either kind of log."""
    if np.ndim(log) == 2:
        return ActionReplay(scenario, np.asarray(log))
    return ChoiceReplay(scenario, departures, np.asarray(log), keep_decisions, keep_train_actions)


class Replay(ABC):
    def __init__(self, simulation: Simulation) -> None:
        self.simulation, self.world = simulation, simulation.world
        load(simulation.episode, setup_of(simulation.scenario), 0)

    @abstractmethod
    def play_until(self, tick: int) -> None:
        """Stops earlier if the episode ends, or if the log does not say how it goes on."""

    def check_end(self, may_end_early: bool = False) -> None:
        """Once no further tick can be played: raise unless the log and the episode have ended together."""
        self._check_used_up()
        if not (self.simulation.over or may_end_early):
            raise BadLog(f"the log is cut short: it ends at tick {self.world.tick}, before the episode does")

    @abstractmethod
    def _check_used_up(self) -> None: ...

    @abstractmethod
    def stuck_trains_marked(self) -> contextlib.AbstractContextManager[np.ndarray]:
        """As for a `Simulation`."""

    @abstractmethod
    def blockers_of(self, handle: int) -> tuple[int, ...]:
        """The marked trains in the way of a marked train."""

    @abstractmethod
    def outcome(self) -> Any:
        """The episode's figures so far, as one record of `OUTCOME`."""

    @property
    @abstractmethod
    def train_actions(self) -> np.ndarray:
        """The Flatland actions so far, ticks x trains."""

    @property
    def decisions(self) -> np.ndarray:
        """Those taken at switches so far, as rows of `DECISION`, if they are kept."""
        return np.zeros(0, DECISION)


class _Tape(Bundle):
    choices: Annotated[np.ndarray, table(np.int8)]
    latest: Annotated[np.ndarray, table(DECISION)]  # by train: the decision that it may yet repeat; empty if not kept
    finished: Annotated[np.ndarray, table(DECISION)]  # those that the present tick has ended
    choices_used: int
    finished_count: int


class ChoiceReplay(Replay):
    def __init__(
        self, scenario: Scenario, departures: str, choices: np.ndarray, keep_decisions: bool, keep_train_actions: bool
    ) -> None:
        if choices.ndim != 1 or not np.isin(choices, range(STOP + 1)).all():
            raise BadLog("the choices must be a list of the actions 0, 1 and 2")
        super().__init__(
            Simulation([scenario], departures, every_decision=keep_decisions, keep_train_actions=keep_train_actions)
        )
        latest = np.zeros(len(scenario.trains) * keep_decisions, DECISION)
        self._tape = _Tape(choices=choices.astype(np.int8), latest=latest, finished=latest.copy())
        self._finished: list[np.ndarray] = []
        self._is_halted = False

    def play_until(self, tick: int) -> None:
        tape = self._tape
        while self.world.tick < tick and not (self.simulation.over or self._is_halted):
            # The tape has room for one tick's decisions.
            until = self.world.tick + 1 if len(tape.latest) else tick
            self._is_halted = not _follow_choices(self.simulation.episode, tape, until)
            self._finished.append(tape.finished[: tape.finished_count].copy())

    def _check_used_up(self) -> None:
        used, choices = self._tape.choices_used, self._tape.choices
        if used < len(choices) and self.simulation.over:
            raise BadLog(f"the log is too long: the episode takes {used:,} choices, but there are {len(choices):,}")
        if used < len(choices):
            raise BadLog(f"choice {used:,} is a masked action: {self.simulation.refusal(int(choices[used]))}")

    def stuck_trains_marked(self) -> contextlib.AbstractContextManager[np.ndarray]:
        return self.simulation.stuck_trains_marked()

    def blockers_of(self, handle: int) -> tuple[int, ...]:
        return blockers_of(self.world, handle)

    def outcome(self) -> Any:
        return self.simulation.outcome()

    @property
    def train_actions(self) -> np.ndarray:
        return self.simulation.train_actions

    @property
    def decisions(self) -> np.ndarray:
        latest = self._tape.latest
        return np.concatenate([*self._finished, latest[latest["repeats"] > 0]])


class ActionReplay(Replay):
    """No switch decides here, so each action for a train that has not yet arrived counts as a decision."""

    def __init__(self, scenario: Scenario, actions: np.ndarray) -> None:
        if actions.shape[1:] != (len(scenario.trains),) or not np.isin(actions, list(TrainAction)).all():
            raise BadLog(f"the train actions must have a row for each tick, of {len(scenario.trains)} from 0 to 4")
        super().__init__(Simulation([scenario]))
        self._actions = np.array(actions, np.int8, order="C")
        self._jammed: dict[int, tuple[int, ...]] = {}

    def play_until(self, tick: int) -> None:
        _follow_actions(self.simulation.episode, self._actions, min(tick, len(self._actions)))

    def _check_used_up(self) -> None:
        if (ticks := self.world.tick) < len(self._actions):
            raise BadLog(
                f"the log is too long: the episode takes {ticks:,} ticks, but there are {len(self._actions):,}"
            )

    @contextlib.contextmanager
    def stuck_trains_marked(self) -> Iterator[np.ndarray]:
        self._jammed, stuck = jammed_trains(self.world), self.world.trains["stuck"]
        stuck[list(self._jammed)] = True
        try:
            yield stuck.copy()
        finally:
            stuck[:] = False

    def blockers_of(self, handle: int) -> tuple[int, ...]:
        return self._jammed[handle]

    def outcome(self) -> Any:
        with self.stuck_trains_marked():
            outcome = self.simulation.outcome()
        arrivals = self.world.trains["arrival"]
        outcome["decisions"] = outcome["choices"] = np.where(arrivals >= 0, arrivals, self.world.tick).sum()
        return outcome

    @property
    def train_actions(self) -> np.ndarray:
        return self._actions[: self.world.tick]


@kernel
def _follow_actions(episode: Episode, actions: np.ndarray, until: int) -> None:
    world = episode.world
    while world.tick < until and not episode.over:
        obey(world, actions[world.tick])
        step_trains(episode)
        episode.over = world.arrived == world.train_count or world.tick == world.timetable.horizon
    if world.tick < len(actions):
        obey(world, actions[world.tick])  # so that a picture shows the exit that each train is about to take


@kernel
def _follow_choices(episode: Episode, tape: _Tape, until: int) -> bool:
    """False means that the next choice is missing or masked."""
    world = episode.world
    tape.finished_count = 0
    while world.tick < until and not episode.over:
        while find_decision(episode):
            action = STOP
            if episode.mask[0] or episode.mask[1]:
                if tape.choices_used == len(tape.choices) or not episode.mask[tape.choices[tape.choices_used]]:
                    return False
                action = tape.choices[tape.choices_used]
                tape.choices_used += 1
            if len(tape.latest):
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
    return closing_train(world, world.trains[world.train], exit, world.closures[exit], False)

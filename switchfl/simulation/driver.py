"""`Simulation`, which steps one world from choice to choice."""

import contextlib
import operator
from collections.abc import Iterator, Sequence
from typing import Any

import numba
import numpy as np

from ..compiled import Direct, Hook, zeros
from ..engine import episode as kernels
from ..engine.deadlock import mark_stuck_trains
from ..engine.network import network_of
from ..engine.scoring import write_outcome
from ..engine.state import (
    ACTIONS,
    OPEN_TRANSITION,
    OUTCOME,
    PLATFORM,
    REQUEST,
    RESERVATION,
    RESOURCE,
    STOP,
    TRAIN,
    TRANSITION,
    Episode,
    MaskReason,
    Rng,
    Setup,
    World,
)
from ..observer import CompiledObserver
from ..scenario import Scenario, checked_departures
from .holding import NO_HOLD, HoldLike, as_hold
from .scenarios import Capacity, setup_for

_NO_OBSERVER = Hook()
_load = Direct(kernels.load, Episode, Setup, numba.int64)
_start = Direct(kernels.start, Episode, Setup, numba.int64)
_act = Direct(kernels.act, Episode, numba.int64)

MASK_REASONS = {
    MaskReason.NO_SUCH_EXIT: "the train has only one exit here",
    MaskReason.TRAIN_BROKEN: "the train is broken down or delayed",
    MaskReason.SWITCH_TAKEN: "another train occupies or enters the switch",
    MaskReason.TARGET_UNREACHABLE: "the train's target is unreachable from that exit",
    MaskReason.ONCOMING_TRAIN: "the line is reserved by an oncoming train",
    MaskReason.BROKEN_TRAIN_AHEAD: "the line is reserved by a delayed or broken-down train ahead",
    MaskReason.START_TAKEN: "another train occupies or enters the start cell",
}


class Simulation:
    """Plays any of `scenarios`, one at a time, with the three actions exit 0, exit 1 and STOP.

    It pauses at every *choice*: a decision with an open exit. With `every_decision` it also pauses
    where only STOP is allowed. `mask` and `observation` are overwritten at each pause.
    Without `departures`, each scenario is played under its own.
    """

    def __init__(
        self,
        scenarios: Sequence[Scenario],
        departures: str | None = None,
        observer: CompiledObserver | None = None,
        *,
        hold: HoldLike = NO_HOLD,
        every_decision: bool = False,
        keep_transitions: bool = False,
        keep_choices: bool = False,
        keep_train_actions: bool = False,
    ) -> None:
        self._departures = None if departures is None else checked_departures(departures)
        self._capacity = room = Capacity(*map(max, zip(*map(Capacity.of, scenarios), strict=True)))
        trains, horizon = room.trains, room.ticks
        self.scenario, self.observer = scenarios[0], observer
        setup = setup_for(self.scenario, observer)
        self.mask = zeros(ACTIONS, np.bool_)
        self.observation = zeros(observer.size if observer else 0, np.float32)
        self.mask[STOP] = True
        self.world = world = World(
            track=setup.track,
            timetable=setup.timetable,
            prepared=setup.prepared,
            closures=zeros(2, np.int8),
            awake=zeros(trains, np.int32),
            trains=zeros(trains, TRAIN),
            dice=Rng(),
            reservations=zeros(room.lines, RESERVATION),
            resources=zeros(room.resources, RESOURCE),
        )
        self.episode = episode = Episode(
            world=world,
            setup=setup,
            every_decision=every_decision,
            mask=self.mask,
            observation=self.observation,
            observer=_NO_OBSERVER,
            requests=zeros(trains, REQUEST),
            closed_transitions=zeros(trains * keep_transitions, TRANSITION),
            open_transitions=zeros(trains * keep_transitions, OPEN_TRANSITION),
            listed=zeros(trains, np.int32),
            contesting=zeros(trains, np.int32),
            platforms=zeros(room.platforms, PLATFORM),
            choice_log=zeros(trains * horizon * keep_choices, np.int8),
            action_log=zeros((horizon * keep_train_actions, trains), np.int8),
        )
        self.set_hold(hold)
        self._bind(self.scenario)
        _load.call(episode, episode.setup, 0)
        episode.over = True
        if observer and observer.size:
            episode.observer = observer.hook(world)

    @property
    def departures(self) -> str:
        return self._departures or self.scenario.departures

    def set_hold(self, hold: HoldLike) -> None:
        self.episode.departure_hold, self.episode.on_map_hold = as_hold(hold)

    def _bind(self, scenario: Scenario) -> None:
        # Only the logs limit the ticks.
        needed, logs = Capacity.of(scenario), len(self.episode.action_log) or len(self.episode.choice_log)
        if any(map(operator.gt, needed if logs else needed._replace(ticks=0), self._capacity)):
            raise ValueError("this scenario is larger than those that the simulation was made for")
        self.scenario, world = scenario, self.world
        point_at(self.episode, setup_for(scenario, self.observer))
        world.signalled_departures = self.departures == "signalled"

    def reset(self, scenario: Scenario | None = None, seed: int = 0) -> None:
        """Begin `scenario`, or the same one again, and run to the first pause. `seed` seeds `world.dice`."""
        if scenario is not None:
            self._bind(scenario)
        _start.call(self.episode, self.episode.setup, seed)

    def act(self, action: int) -> None:
        """Answer the pending decision and run to the next pause. A masked action raises and changes nothing."""
        if not (0 <= (action := operator.index(action)) <= STOP and _act.call(self.episode, action)):
            raise self.refusal(action)

    def refusal(self, action: int) -> Exception:
        """The error that explains why `action` is not allowed now."""
        if self.over:
            return RuntimeError("the episode is over, or has not begun; call reset()")
        return masked_action(self.scenario, self.world, action, self.why_closed(action))

    def why_closed(self, action: int) -> str:
        if action not in range(STOP):
            return "the actions are 0 and 1 for the exits, and 2 for STOP"
        return MASK_REASONS[MaskReason(self.world.closures[action])]

    @property
    def over(self) -> bool:
        return bool(self.episode.over)

    @property
    def choices(self) -> np.ndarray:
        """The action taken at each choice so far. Needs `keep_choices`."""
        return self.episode.choice_log[: self.episode.choices].copy()

    @property
    def train_actions(self) -> np.ndarray:
        """The Flatland actions sent so far, ticks x trains, read-only. Needs `keep_train_actions`."""
        actions = self.episode.action_log[: self.world.tick, : self.world.train_count]
        actions.flags.writeable = False
        return actions

    def places(self) -> np.ndarray:
        """Row, column and heading of each train, or -1 for those off the map."""
        node = self.world.trains["node"][: self.world.train_count]
        nodes = self.world.track.nodes[node]
        return np.where(node >= 0, [nodes["row"], nodes["column"], nodes["heading"]], -1).T

    def deadlocked_trains(self) -> list[int]:
        """The trains on the map that can never move on, as of now."""
        with self.stuck_trains_marked() as stuck:
            return np.flatnonzero(stuck).tolist()

    @contextlib.contextmanager
    def stuck_trains_marked(self) -> Iterator[np.ndarray]:
        """Run the engine's detection now, yield which trains on the map are stuck, and then undo its marks.

        The engine looks only every few ticks, and asking must not change what observers see.
        """
        trains, holders = self.world.trains[: self.world.train_count], self.world.reservations["stuck_holders"]
        stuck_before, holders_before = trains["stuck"].copy(), holders.copy()
        mark_stuck_trains(self.episode)
        try:
            yield trains["stuck"] & (trains["node"] >= 0)
        finally:
            trains["stuck"], holders[:] = stuck_before, holders_before

    def outcome(self) -> Any:
        """The episode's figures so far, as one record of `OUTCOME`."""
        outcomes = np.zeros(1, OUTCOME)
        write_outcome(self.episode, outcomes, 0)
        return outcomes[0]


def point_at(episode: Episode, setup: Setup) -> None:
    """Let Python see the setup that a kernel has loaded, or is about to."""
    world, episode.setup = episode.world, setup
    world.track, world.timetable, world.prepared = setup.track, setup.timetable, setup.prepared


def masked_action(scenario: Scenario, world: World, action: Any, reason: str) -> ValueError:
    switch = network_of(scenario).switches[world.switch].name
    return ValueError(f"{switch} cannot take action {action} for train {world.train} at tick {world.tick}: {reason}")

"""Many worlds in a layout, as arrays by world and slot. The envs and the runner are views of these."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ..compiled import BundleList, arena
from ..engine.network import network_of
from ..engine.state import ACTIONS, STOP
from ..observer import CompiledObserver
from ..observer.world_summary import SUMMARY, summarise
from ..rewards import counts_arrivals
from ..scenario import Scenario
from ..simulation import Simulation, largest, shared_departures
from ..simulation.holding import HoldLike
from ..vector_env.info import ONLY_STOP, Transitions
from ..vector_env.kernels import REPORT
from ..vector_env.paying import RewardFunction, base_reward, check_callable, pay
from . import graphs, per_switch, per_train
from .board import Board, Turn, clear


class View(NamedTuple):
    """What the slots see, by world and slot. Without a graph, the last two have no columns."""

    observations: np.ndarray
    masks: np.ndarray
    positions: np.ndarray  # row and column, as shares of the map's sides
    neighbours: np.ndarray  # slots, or -1


class Slots(ABC):
    """Plays `simulations`, which must have an observer. Each world must be restarted before its first step.

    An action that a slot's mask does not allow counts as STOP.
    """

    group: ClassVar[str]
    features: ClassVar[tuple[str, ...]]  # these follow the observer's
    _kernels: ClassVar[ModuleType]
    _graph: ClassVar[Any]

    def __init__(
        self, simulations: Sequence[Simulation], slots: int, neighbours: int = 0, rewards: RewardFunction | None = None
    ) -> None:
        if neighbours < 0:
            raise ValueError(f"neighbours must be at least 0, not {neighbours}")
        self.simulations, self.neighbours, self.rewards = list(simulations), neighbours, rewards
        self.shape, self._size = (len(simulations), slots), len(simulations[0].observation)
        self._episodes = BundleList(simulation.episode for simulation in simulations)
        kind, self._stop_penalty = base_reward(rewards)
        self._board = Board(
            observations=np.zeros((*self.shape, self._size + len(self.features)), np.float32),
            masks=np.tile(ONLY_STOP, (*self.shape, 1)),
            finished=np.ones(self.shape, np.bool_),
            chose_at=np.zeros(self.shape, np.int32),
            chose=np.zeros(self.shape, np.int8),
            observer_size=self._size,
            counts_arrivals=counts_arrivals(kind),
        )
        self.over = np.ones(len(simulations), np.bool_)
        self._trains, self._horizons = np.ones((2, len(simulations)), np.int64)
        most_trains = max(len(simulation.world.trains) for simulation in simulations)
        self._seen = np.zeros((len(simulations), most_trains, self._size), np.float32)  # by train, at its last turn

    @classmethod
    def for_learning(
        cls,
        scenarios: Sequence[Scenario],
        worlds: int,
        observer: CompiledObserver,
        departures: str | None,
        hold: HoldLike,
        rewards: RewardFunction,
        neighbours: int = 0,
        slots: int | None = None,
    ) -> Self:
        """Worlds that can play any of `scenarios`. There are at least as many slots as those need."""
        check_callable(rewards)
        models, departures = largest(scenarios), shared_departures(scenarios, departures)
        with arena():
            made = [Simulation(models, departures, observer, hold=hold, keep_transitions=True) for _ in range(worlds)]
        return cls(made, max(slots or 1, *map(cls.needed, scenarios)), neighbours, rewards)

    @staticmethod
    @abstractmethod
    def needed(scenario: Scenario) -> int:
        """How many slots a scenario fills."""

    @property
    def finished(self) -> np.ndarray:
        """The slots that are empty, or whose trains have arrived or are deadlocked."""
        return self._board.finished.copy()

    def restart(self, world: int, scenario: Scenario | None = None, seed: int = 0) -> None:
        """Begin `scenario`, or the same one again, and run to the first choice."""
        simulation = self.simulations[world]
        if self.needed(scenario or simulation.scenario) > self.shape[1]:
            raise ValueError(f"this scenario has more {self.group} than the {self.shape[1]} slots")
        simulation.reset(scenario, seed)
        self._kernels.begin(self._episodes, self._board, world)
        self.over[world] = simulation.over
        self._trains[world], self._horizons[world] = len(simulation.scenario.trains), simulation.scenario.horizon

    def step(self, actions: Any, only: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Step the worlds that are not over, or `only` some. Returns each slot's reward, and each world's in all."""
        actions = self._checked(actions)
        stepped = ~self.over if only is None else ~self.over & only
        reports = np.zeros(self._trains.sum(), REPORT)
        if self.rewards:
            self._note_seen(stepped)
        count = self._kernels.step(self._episodes, self._board, actions, stepped, self._stop_penalty, reports)
        self.over[:] = [simulation.episode.over for simulation in self.simulations]
        return self._pay(reports[:count])

    def _checked(self, actions: Any) -> np.ndarray:
        actions = np.asarray(actions)
        if actions.shape != self.shape or actions.dtype.kind not in "iu":
            raise ValueError(f"expected {self.shape} whole-number actions, not {actions.shape} of {actions.dtype}")
        if actions.min() < 0 or actions.max() > STOP:
            raise ValueError(
                f"an action is 0 or 1 for an exit, or 2 for STOP, not {actions[actions // ACTIONS != 0][0]}"
            )
        return actions.astype(np.int64, "C")

    def clear(self) -> None:
        """In place of `restart`, for a single world at tick 0 whose ticks the caller runs."""
        clear(self._board, 0, self.needed(self.simulations[0].scenario))
        self._last_actions = np.full(self.shape, STOP, np.int64)

    @abstractmethod
    def decide_tick(self, choose: Callable[[], Any]) -> None:
        """After `clear`: make the present tick's choices by `choose()`, which gives actions as `step` takes them."""

    def _pay(self, reports: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        worlds, paid = reports["world"], np.zeros(len(reports))
        if self.rewards and len(reports):
            closed = _SlotTransitions(reports, self._seen, self._board, self._next_slots(reports))
            paid = pay(self.rewards, closed, self._trains[worlds], self._horizons[worlds])
        totals = np.bincount(worlds, paid, self.shape[0]).astype(np.float32)
        return self._share_out(reports, paid, totals), totals

    @abstractmethod
    def _note_seen(self, stepped: np.ndarray) -> None:
        """Keep what the transitions that this step opens began with."""

    @abstractmethod
    def _next_slots(self, reports: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _share_out(self, reports: np.ndarray, paid: np.ndarray, totals: np.ndarray) -> np.ndarray: ...

    def view(self) -> View:
        positions = np.zeros((*self.shape, 2 * bool(self.neighbours)), np.float32)
        neighbours = np.full((*self.shape, self.neighbours), -1, np.int64)
        if self.neighbours:
            type(self)._graph(self._episodes, positions, neighbours)
        return View(self._board.observations.copy(), self._board.masks.copy(), positions, neighbours)

    def state(self) -> np.ndarray:
        """Each world's `SUMMARY`."""
        state = np.zeros((self.shape[0], len(SUMMARY)), np.float32)
        summarise(self._episodes, state)
        return state


class TrainSlots(Slots):
    """All trains that are at a signal choose at once, and each is paid for its own journey."""

    group = "trains"
    _kernels: ClassVar[ModuleType] = per_train
    _graph: ClassVar[Any] = graphs.train_graph
    features = tuple(feature.name.lower() for feature in (*Turn, *per_train.Journey))

    @staticmethod
    def needed(scenario: Scenario) -> int:
        return len(scenario.trains)

    def decide_tick(self, choose: Callable[[], Any]) -> None:
        if per_train.offer(self._episodes, self._board, 0):
            self._last_actions = self._checked(choose())
        per_train.take(self._episodes, self._board, 0, self._last_actions[0])

    def _note_seen(self, stepped: np.ndarray) -> None:
        trains = min(self._seen.shape[1], self.shape[1])
        self._seen[:, :trains] = self._board.observations[:, :trains, : self._size]

    def _next_slots(self, reports: np.ndarray) -> np.ndarray:
        return reports["train"]

    def _share_out(self, reports: np.ndarray, paid: np.ndarray, totals: np.ndarray) -> np.ndarray:
        rewards = np.zeros(self.shape, np.float32)
        rewards[reports["world"], reports["train"]] = paid
        return rewards


class SwitchSlots(Slots):
    """One switch chooses at a time, and every switch is paid what all trains earn."""

    group = "switches"
    _kernels: ClassVar[ModuleType] = per_switch
    _graph: ClassVar[Any] = graphs.switch_graph
    features = tuple(feature.name.lower() for feature in (*Turn, *per_switch.Junction))

    @staticmethod
    def needed(scenario: Scenario) -> int:
        return len(network_of(scenario).switches)

    def decide_tick(self, choose: Callable[[], Any]) -> None:
        while per_switch.offer(self._episodes, self._board, 0):
            per_switch.take(self._episodes, self._board, 0, self._checked(choose())[0])

    def _note_seen(self, stepped: np.ndarray) -> None:
        for world in np.flatnonzero(stepped).tolist():
            simulation = self.simulations[world]
            self._seen[world, simulation.world.train] = simulation.observation

    def _next_slots(self, reports: np.ndarray) -> np.ndarray:
        return reports["next_switch"]

    def _share_out(self, reports: np.ndarray, paid: np.ndarray, totals: np.ndarray) -> np.ndarray:
        return totals[:, None] * ~self._board.finished


class _SlotTransitions(Transitions):
    """Observations are gathered only if the reward function reads them."""

    def __init__(self, reports: np.ndarray, seen: np.ndarray, board: Board, next_slots: np.ndarray) -> None:
        self.reports, self._seen, self._board, self._next_slots = reports, seen, board, next_slots

    @property
    def obs(self) -> np.ndarray:  # type: ignore[override]
        return self._seen[self.world, self.train]

    @property
    def next_obs(self) -> np.ndarray:
        shown = self._board.observations[self.world, self._next_slots, : self._board.observer_size]
        return np.where(self.next_switch[:, None] >= 0, shown, np.float32(0))

    @property
    def next_mask(self) -> np.ndarray:
        return np.where(self.next_switch[:, None] >= 0, self._board.masks[self.world, self._next_slots], ONLY_STOP)


LAYOUTS: dict[str, type[Slots]] = {"per_train": TrainSlots, "per_switch": SwitchSlots}

"""Tabular Q-routing: first in one table that all switches share, then in each switch's own copy of it."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat

from switchfl import Scenario
from switchfl.compiled import BundleList
from switchfl.engine.network import network_of
from switchfl.engine.state import OUTCOME
from switchfl.simulation import Simulation, as_scenarios, largest
from switchfl.simulation.holding import LEARNING_HOLD

from ..errors import UserError
from ..routers.checkpoint import Arrays, Checkpoint
from ..routers.q_routing import (
    COSTS,
    EXIT_STATES,
    HOLDS,
    QRouting,
    Tables,
    map_name,
    router_for,
    shared_table,
    stored_tables,
    switch_tables,
)
from .learner import Learner, Share, TrainingSet
from .q_updates import OPEN_CHOICE, SETTINGS, LearningState, learn

_FIRST_VALUE_BY_COST = np.array([0.0, -2.0, -10.0])
_COUNTS = ("tries", "visits")  # of a row; they set the size of its updates, and a router has no use for them


class QRoutingLearner(Learner):
    """`conf/learner/q_routing.yaml` describes the settings."""

    observer = QRouting.observer
    default_hold = LEARNING_HOLD

    def __init__(
        self,
        course: TrainingSet,
        trains_per_task: Annotated[int, Field(ge=1, le=10**7)] = 3000,
        shared_phase: Share = 0.075,
        gamma: Share = 0.98,
        stop_penalty: NonNegativeFloat = 0.0,
        most_ticks_lost: NonNegativeFloat = 30.0,
        deadlock_penalty: NonNegativeFloat = 100.0,
        exploration: Share = 0.3,
        value_rate: Share = 0.002,
        action_rate: Share = 0.0005,
        prior_tries: NonNegativeFloat = 200.0,
    ) -> None:
        super().__init__(course)
        course.require_cpu("q_routing")
        for task, scenarios in course.tasks.items():
            if len({network_of(scenario) for scenario in scenarios}) > 1:
                raise UserError(f"q_routing learns on fixed maps, but task {task} has no map_seed; try suite=networks")
        self.scenarios = as_scenarios(course.scenarios, self.observer)
        self.networks = {
            map_name(network_of(scenarios[0])): network_of(scenarios[0]) for scenarios in course.tasks.values()
        }
        self.simulation = Simulation(
            largest(self.scenarios), course.departures, self.observer, hold=course.hold, keep_transitions=True
        )
        self.trains_per_task, self.shared_phase, self.exploration = trains_per_task, shared_phase, exploration
        rewards = gamma, stop_penalty, most_ticks_lost, deadlock_penalty
        self.learning = LearningState(
            settings=np.array([(*rewards, exploration, value_rate, action_rate, prior_tries)], SETTINGS),
            choices=np.zeros(len(self.simulation.world.trains), OPEN_CHOICE),
        )
        self.shared = shared_table(_first_values(stop_penalty))
        self.maps: dict[str, Tables] = {}
        if course.warm_start:
            self._start_from(course.warm_start)

    def _start_from(self, checkpoint: Checkpoint) -> None:
        """Only the switches' own tables go on learning."""
        if "shared" not in checkpoint.arrays:
            raise UserError(f"{checkpoint.source} is from {checkpoint.training.learner!r:.60}, which has no tables")
        checkpoint.check_observer(self.observer)
        self.shared = shared_table(checkpoint.array("shared", self.shared.rows["values"].shape))
        for name, network in self.networks.items():
            stored = stored_tables(checkpoint, network)
            self.maps[name] = stored if stored.stride else switch_tables(network, self.shared)

    def step(self, rng: np.random.Generator, progress: float) -> dict[str, float]:
        if progress >= self.shared_phase and not self.maps:
            self.maps = {name: switch_tables(network, self.shared) for name, network in self.networks.items()}
        learning, order = self.learning, self._draw_episodes(rng)
        learning.settings["exploration"] = self.exploration * (1 - progress / 2)
        learning.updates = learning.trains = learning.delivered = 0
        by_network = {network: self.maps.get(name, self.shared) for name, network in self.networks.items()}
        setups = BundleList(self.observer.setup(scenario) for scenario in self.scenarios)
        tables = BundleList(by_network[network_of(scenario)] for scenario in self.scenarios)
        learn(self.simulation.episode, setups, tables, learning, order, rng.integers(2**63, size=len(order)))
        return {"updates": learning.updates, "delivered_while_exploring": learning.delivered / learning.trains}

    def _draw_episodes(self, rng: np.random.Generator) -> np.ndarray:
        """As many trains from each task, in mixed order, so that no task has the last word in the shared table."""
        drawn, first = [], 0
        for scenarios in self.course.tasks.values():
            episodes = -(-self.trains_per_task // len(scenarios[0].trains))
            drawn.append(first + rng.integers(len(scenarios), size=episodes))
            first += len(scenarios)
        return rng.permutation(np.concatenate(drawn))

    def play(self, scenarios: Sequence[Scenario]) -> np.recarray:
        outcomes = np.zeros(len(scenarios), OUTCOME)
        for network in {network_of(scenario) for scenario in scenarios}:
            numbers = [number for number, scenario in enumerate(scenarios) if network_of(scenario) is network]
            router, played = router_for(self.maps.get(map_name(network), self.shared)), [scenarios[n] for n in numbers]
            outcomes[numbers] = self.course.play(played, router)
        return outcomes.view(np.recarray)

    def weights(self) -> Arrays:
        return {name: array for name, array in self.state().items() if not name.endswith(_COUNTS)}

    def state(self) -> Arrays:
        shared = self.shared.rows
        state = {"shared": shared["values"], "tries": shared["tries"], "visits": shared["visits"]}
        for name, tables in self.maps.items():
            rows = tables.rows.reshape(-1, len(shared))
            changed = (rows["values"] != shared["values"]).any(-1) | rows["tries"].any(-1) | (rows["visits"] > 0)
            numbers = state[f"{name}/rows"] = np.flatnonzero(changed).astype(np.int32)
            state |= {f"{name}/{field}": tables.rows[field][numbers] for field in ("values", *_COUNTS)}
        return state

    def restore(self, state: Arrays) -> None:
        self.shared, self.maps = shared_table(state["shared"]), {}
        self.shared.rows["tries"], self.shared.rows["visits"] = state["tries"], state["visits"]
        for name, network in self.networks.items():
            if f"{name}/rows" in state:
                self.maps[name] = switch_tables(network, self.shared)
                for field in "values", *_COUNTS:
                    self.maps[name].rows[field][state[f"{name}/rows"]] = state[f"{name}/{field}"]


def _first_values(stop_penalty: float) -> np.ndarray:
    """Before any learning, a train takes the open exit that is nearest to its usual route, and never waits."""
    _, *exits = np.indices((HOLDS, EXIT_STATES, EXIT_STATES)).reshape(3, -1)
    first, second = (_FIRST_VALUE_BY_COST[(states - 1) % COSTS] for states in exits)
    return np.stack([first, second, np.maximum(first, second) - 1 - stop_penalty], axis=1)

"""Many worlds behind Gymnasium's vector interface."""

import itertools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from .compiled import Shelf, arena
from .engine.state import ACTIONS, OUTCOME
from .observer import CompiledObserver, StandardObserver
from .rewards import DEFAULT_STOP_PENALTY, counts_arrivals
from .scenario import Scenario
from .simulation import Simulation, as_scenarios, largest, masked_action
from .threads import thread_count
from .vector_kernels import REPORT, STATUS, Fleet, first_masked, reset_worlds, step_worlds

# With fewer worlds, handing them to a thread costs more than stepping them.
_WORLDS_PER_DEFAULT_THREAD = 512


class Transitions:
    """The transitions that closed in one step, as arrays with the field names of `core.Transition`.

    `world` and `episode` say where each belongs. Switches are numbered row by row. Where there is no
    next decision, `next_switch` is -1, `next_obs` is zero and `next_mask` allows only STOP.
    """

    def __init__(
        self, reports: np.ndarray, obs: np.ndarray, pending_obs: np.ndarray, pending_masks: np.ndarray
    ) -> None:
        self.reports, self.obs = reports, obs
        self._pending_obs, self._pending_masks = pending_obs, pending_masks

    def __len__(self) -> int:
        return len(self.reports)

    def __getattr__(self, name: str) -> np.ndarray:
        if name not in (REPORT.names or ()):
            raise AttributeError(name)
        return self.reports[name]

    def __getitem__(self, name: str) -> np.ndarray:
        return getattr(self, name)

    @property
    def mask(self) -> np.ndarray:
        return self.reports["allowed"].astype(bool)

    @property
    def next_obs(self) -> np.ndarray:
        return np.where(self.next_switch[:, None] >= 0, self._pending_obs[self.world], np.float32(0))

    @property
    def next_mask(self) -> np.ndarray:
        return np.where(self.next_switch[:, None] >= 0, self._pending_masks[self.world], [False, False, True])


class VectorSwitchEnv(VectorEnv):  # type: ignore[type-arg]
    """`num_envs` worlds on any mix of maps, each with one decision a step.

    - Actions: 0 and 1 are the train's exits in port order, 2 is STOP. Decisions that allow only STOP
      are skipped, so a transition runs to the train's next real choice.
    - Observation: the float32 vector of a `CompiledObserver`, by default the standard one.
    - Reward: for each world, the sum over the transitions that closed in this step.
    - Info: `action_mask`; `switch`, `train`, `t`, `scenario` and `episodes_done` of each pending decision;
      after a step, `transitions`, and the `outcomes` of the worlds that finished, in world order.
    - Ending: a finished world starts its next scenario within the same step. World `w` plays scenario
      `(w + k * num_envs) % len(scenarios)` as its `k`th, leaving out scenarios with no choice in them.
    """

    metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}  # noqa: RUF012  # Gymnasium's own declaration
    _pool: ThreadPoolExecutor | None = None

    def __init__(
        self,
        scenarios: Scenario | Sequence[Scenario],
        num_envs: int | None = None,
        *,
        observer: CompiledObserver | None = None,
        departures: str = "automatic",
        reward: str = "delay",
        stop_penalty: float = DEFAULT_STOP_PENALTY,
        threads: int | None = None,
    ) -> None:
        self.observer = observer or StandardObserver()
        if not isinstance(self.observer, CompiledObserver):
            raise TypeError(f"a vector env needs a CompiledObserver, not {type(self.observer).__name__}")
        self.scenarios = as_scenarios(scenarios, self.observer)
        self.num_envs = worlds = len(self.scenarios) if num_envs is None else num_envs
        if worlds < 1:
            raise ValueError(f"num_envs must be at least 1, not {worlds}")
        self.single_observation_space, self.single_action_space = self.observer.space(), spaces.Discrete(ACTIONS)
        self.observation_space = batch_space(self.single_observation_space, worlds)
        self.action_space = batch_space(self.single_action_space, worlds)

        models = largest(self.scenarios)
        with arena():
            self._simulations = [
                Simulation(models, departures, self.observer, keep_transitions=True) for _ in range(worlds)
            ]
        self.episodes = Shelf(simulation.episode for simulation in self._simulations)
        self._setups = Shelf(scenario.setup for scenario in self.scenarios)
        self._trains, size = len(self._simulations[0].world.trains), self.observer.size
        self._fleet = Fleet(
            addresses=np.array([episode._address for episode in self.episodes]),
            status=np.zeros(worlds, STATUS),
            observations=np.zeros((worlds, size), np.float32),
            masks=np.zeros((worlds, ACTIONS), np.bool_),
            rewards=np.zeros(worlds),
            terminated=np.zeros(worlds, np.bool_),
            truncated=np.zeros(worlds, np.bool_),
            outcomes=np.zeros(worlds, OUTCOME),
            open_observations=np.zeros((worlds, self._trains, size), np.float32),
            open_masks=np.zeros((worlds, self._trains, ACTIONS), np.bool_),
            playable=_with_choices(self.scenarios, Simulation(models, departures)),
            reports=np.zeros(worlds * self._trains, REPORT),
            report_observations=np.zeros((worlds * self._trains, size), np.float32),
            stop_penalty=np.array([stop_penalty], np.float64),
            counts_arrivals=counts_arrivals(reward),
        )
        threads = thread_count(threads, worlds // _WORLDS_PER_DEFAULT_THREAD if threads is None else worlds)
        self._shares = list(itertools.pairwise(worlds * thread // threads for thread in range(threads + 1)))
        self._started = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Put every world at the start of its first scenario. `seed` seeds only the worlds' dice.

        With `options={"reset_mask": booleans}` the chosen worlds give up their episodes for their next.
        """
        super().reset(seed=seed)
        chosen = (options or {}).get("reset_mask")
        if chosen is None or not self._started:
            chosen = np.ones(self.num_envs, np.bool_)
            self._fleet.seed, self._fleet.status["episodes_done"] = int(self.np_random.integers(2**63)), -1
        elif np.shape(chosen) != (self.num_envs,):
            raise ValueError(f"reset_mask must have shape ({self.num_envs},), not {np.shape(chosen)}")
        reset_worlds(self.episodes, self._setups, self._fleet, np.array(chosen, np.bool_))
        self._started = True
        return self._fleet.observations.copy(), self._info()

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        fleet, actions = self._fleet, self._checked(actions)
        shared = (self.episodes, self._setups, fleet, actions)
        if len(self._shares) > 1:
            self._pool = self._pool or ThreadPoolExecutor(len(self._shares) - 1)
        jobs = [self._pool.submit(step_worlds, *shared, *share) for share in self._shares[1:]] if self._pool else []
        ends = [step_worlds(*shared, *self._shares[0]), *(job.result() for job in jobs)]
        rows = [slice(first * self._trains, end) for (first, _), end in zip(self._shares, ends, strict=True)]
        observations, info = fleet.observations.copy(), self._info()
        info["transitions"] = Transitions(
            _joined([fleet.reports[part] for part in rows]),
            np.concatenate([fleet.report_observations[part] for part in rows]),
            observations,
            info["action_mask"],
        )
        info["outcomes"] = fleet.outcomes.compress(fleet.terminated | fleet.truncated)
        return observations, fleet.rewards.copy(), fleet.terminated.copy(), fleet.truncated.copy(), info

    def _checked(self, actions: Any) -> np.ndarray:
        """All actions are checked before any world moves, so an error changes nothing."""
        if not self._started:
            raise RuntimeError("call reset() before step()")
        actions = np.asarray(actions)
        if actions.shape != (self.num_envs,) or actions.dtype.kind not in "iu":
            raise ValueError(
                f"expected {self.num_envs} whole-number actions, not {actions.dtype} of shape {actions.shape}"
            )
        actions = actions.astype(np.int64)
        if (number := first_masked(self._fleet, actions)) >= 0:
            simulation, action = self._simulations[number], int(actions[number])
            scenario = self.scenarios[self._fleet.status[number].scenario]
            error = masked_action(scenario, simulation.world, action, simulation.why_closed(action))
            raise ValueError(f"world {number}: {error}")
        return actions

    def _info(self) -> dict[str, Any]:
        status = self._fleet.status
        return {"action_mask": self._fleet.masks.copy(), **{name: status[name].copy() for name in STATUS.names or ()}}

    def close_extras(self, **kwargs: Any) -> None:
        if self._pool:
            self._pool.shutdown()
            self._pool = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_pool": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        # Kernels chose each world's scenario, which its Python side does not know of.
        for episode, number in zip(self.episodes, self._fleet.status["scenario"], strict=True):
            episode.setup = setup = self._setups[number]
            episode.world.track, episode.world.timetable = setup.track, setup.timetable


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    # numpy copies records field by field, which is ten times slower than copying their bytes.
    return np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)


def _with_choices(scenarios: Sequence[Scenario], simulation: Simulation) -> np.ndarray:
    playable = []
    for number, scenario in enumerate(scenarios):
        simulation.reset(scenario)
        if not simulation.over:
            playable.append(number)
    if not playable:
        raise ValueError("no switch ever has a choice in these scenarios, so there is nothing to step")
    return np.array(playable, np.int64)

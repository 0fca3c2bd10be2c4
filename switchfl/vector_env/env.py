"""Many worlds behind Gymnasium's vector interface."""

import itertools
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import numba
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ..compiled import BundleList, Direct, arena, table, zeros
from ..engine.state import ACTIONS, OUTCOME, STOP, Episode, Setup
from ..observer import CompiledObserver, StandardObserver
from ..rewards import DEFAULT_STOP_PENALTY, counts_arrivals
from ..scenario import Scenario
from ..simulation import Simulation, as_scenarios, largest, masked_action, point_at, shared_departures
from ..simulation.holding import NO_HOLD, HoldLike
from ..support.checks import finite
from ..support.cores import thread_count
from .info import ONLY_STOP, StepInfo, Transitions, final_entries, with_masks
from .kernels import NO_ACTION, REPORT, WORLDS_UNDER_WAY, Fleet, first_masked, reset_worlds, step_worlds
from .prefetch import FEWEST_TRAINS
from .spaces import Action, Actions

# With fewer worlds, handing them to a thread costs more than stepping them.
_WORLDS_PER_DEFAULT_THREAD = 512
_VECTORS = table(np.float32, 2)
_first_masked = Direct(first_masked, Fleet, table(np.int64))
_step_worlds = Direct(
    step_worlds,
    BundleList.type_of(Episode),
    BundleList.type_of(Setup),
    Fleet,
    table(np.int64),
    _VECTORS,
    table(REPORT),
    _VECTORS,
    numba.int64,
    numba.int64,
)


class VectorSwitchEnv(VectorEnv):  # type: ignore[type-arg]
    """`num_envs` worlds on any mix of maps, each with one decision a step.

    - Actions: 0 and 1 are the train's exits in port order, 2 is STOP. Decisions that allow only STOP
      are skipped, so a transition runs to the train's next real choice. `hold` makes a STOP last
      several ticks; see `Hold`.
    - Observation: the float32 vector of a `CompiledObserver`, by default the standard one.
    - Reward: for each world, the sum over the transitions that closed in this step.
    - Info: `action_mask`; `switch`, `train`, `t`, `scenario` and `episodes_done` of each pending decision;
      after a step, `transitions`, and the `outcomes` of the worlds that finished, in world order.
    - Ending: a finished world starts its next scenario within the same step, and the info then has
      `final_obs` and `final_info`. `autoreset_mode` chooses another of Gymnasium's ways. World `w` plays scenario
      `(w + k * num_envs) % len(scenarios)` as its `k`th, leaving out scenarios with no choice in them.
    """

    metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}  # noqa: RUF012  # Gymnasium's own declaration
    _pool: ThreadPoolExecutor | None = None
    _pool_process = 0

    def __init__(
        self,
        scenarios: Scenario | Sequence[Scenario],
        num_envs: int | None = None,
        *,
        observer: CompiledObserver | None = None,
        departures: str | None = None,
        reward: str = "delay",
        stop_penalty: float = DEFAULT_STOP_PENALTY,
        hold: HoldLike = NO_HOLD,
        threads: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
    ) -> None:
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = {"autoreset_mode": self.autoreset_mode}
        self.observer = observer or StandardObserver()
        if not isinstance(self.observer, CompiledObserver):
            raise TypeError(f"a vector env needs a CompiledObserver, not {type(self.observer).__name__}")
        self.scenarios = as_scenarios(scenarios, self.observer)
        self.departures = departures = shared_departures(self.scenarios, departures)
        self.num_envs = worlds = len(self.scenarios) if num_envs is None else num_envs
        if worlds < 1:
            raise ValueError(f"num_envs must be at least 1, not {worlds}")
        self.single_observation_space, self.single_action_space = self.observer.space(), Action(ACTIONS)
        self.observation_space = batch_space(self.single_observation_space, worlds)
        self.action_space = Actions(np.full(worlds, ACTIONS))

        models = largest(self.scenarios)
        with arena():
            self._simulations = [
                Simulation(models, departures, self.observer, hold=hold, keep_transitions=True) for _ in range(worlds)
            ]
            self._trains = len(self._simulations[0].world.trains)
            open_observations = zeros((worlds, self._trains, self.observer.size), np.float32)
        self.episodes = BundleList(simulation.episode for simulation in self._simulations)
        self._setups = BundleList(self.observer.setup(scenario) for scenario in self.scenarios)
        self._fleet = Fleet(
            scenario=np.zeros(worlds, np.int64),
            episodes_done=np.zeros(worlds, np.int64),
            switch=np.zeros(worlds, np.int32),
            train=np.zeros(worlds, np.int32),
            t=np.zeros(worlds, np.int32),
            masks=np.zeros((worlds, ACTIONS), np.bool_),
            rewards=np.zeros(worlds),
            terminated=np.zeros(worlds, np.bool_),
            truncated=np.zeros(worlds, np.bool_),
            outcomes=np.zeros(worlds, OUTCOME),
            open_observations=open_observations,
            playable=_with_choices(self.scenarios, Simulation(models, departures)),
            stop_penalty=np.array([finite("stop_penalty", stop_penalty)], np.float64),
            counts_arrivals=counts_arrivals(reward, stop_penalty),
            fetches_ahead=worlds * self._trains >= FEWEST_TRAINS,
        )
        threads = thread_count(threads, worlds // _WORLDS_PER_DEFAULT_THREAD if threads is None else worlds)
        self._shares = list(itertools.pairwise(worlds * thread // threads for thread in range(threads + 1)))
        self._started = False
        # Kernels restart a finished world at once. In the other modes it rests, and is shown as finished.
        self._resting, self._last_scenario = np.zeros(worlds, np.bool_), np.zeros(worlds, np.int64)
        self._all_worlds = np.ones(worlds, np.bool_)
        self._all_worlds.flags.writeable = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Put every world at the start of its first scenario. `seed` seeds only the worlds' dice.

        With `options={"reset_mask": booleans}` the chosen worlds give up their episodes for their next.
        """
        fleet, chosen = self._fleet, self._reset_mask(options)
        super().reset(seed=seed)
        afresh = chosen is None or not self._started
        if afresh or seed is not None:
            fleet.seed = int(self.np_random.integers(2**63))
        if chosen is None or afresh:
            chosen, fleet.episodes_done[:], self._resting[:] = np.ones(self.num_envs, np.bool_), -1, False
        self._started = False
        reset_worlds(self.episodes, self._setups, fleet, chosen & ~self._resting)
        self._started, self._resting = True, self._resting & ~chosen
        observations, info = fleet.open_observations[np.arange(self.num_envs), fleet.train], self._info()
        self._show_resting(observations, info)
        return observations, info

    def _reset_mask(self, options: dict[str, Any] | None) -> np.ndarray | None:
        if unknown := (options or {}).keys() - {"reset_mask"}:
            raise ValueError(f"the only option of reset() is reset_mask, not {', '.join(map(repr, unknown))}")
        chosen = (options or {}).get("reset_mask")
        return None if chosen is None else self._checked_mask("reset_mask", chosen)

    def _checked_mask(self, name: str, chosen: Any) -> np.ndarray:
        chosen = np.asarray(chosen)
        if chosen.shape != (self.num_envs,) or chosen.dtype != np.bool_:
            raise ValueError(
                f"{name} must be booleans of shape ({self.num_envs},), not {chosen.dtype} of shape {chosen.shape}"
            )
        return chosen

    def step(
        self, actions: Any, *, only: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        """With `only`, a boolean for each world, the others stay as they are and their actions are ignored."""
        fleet, actions = self._fleet, self._checked(actions, only)
        observations, played = np.empty((self.num_envs, self.observer.size), np.float32), fleet.scenario.copy()
        self._started = False  # an error in the observer leaves the worlds between two decisions
        parts = self._step_shares(actions, observations)
        self._started = True
        reports, seen = parts[0] if len(parts) == 1 else map(_joined, zip(*parts, strict=True))
        info, ended = StepInfo(self._info()), fleet.terminated | fleet.truncated
        info["transitions"] = Transitions(reports, seen, observations, info["action_mask"])
        info["outcomes"] = outcomes = fleet.outcomes.take(ended.nonzero()[0])
        info["_transitions"], info["_outcomes"] = self._all_worlds, ended
        if self.autoreset_mode is not AutoresetMode.SAME_STEP:
            self._resting, self._last_scenario = ended.copy(), played
            self._show_resting(observations, info)
        elif len(outcomes):
            info.update(final_entries(ended, outcomes, played, self.observer.size))
        return observations, fleet.rewards.copy(), fleet.terminated.copy(), fleet.truncated.copy(), info

    def _show_resting(self, observations: np.ndarray, info: dict[str, Any]) -> None:
        resting = self._resting.nonzero()[0]
        observations[resting], info["action_mask"][resting] = 0, ONLY_STOP
        info["switch"][resting] = info["train"][resting] = -1
        info["scenario"][resting] = self._last_scenario[resting]
        info["t"][resting] = self._fleet.outcomes["ticks"][resting]

    def _step_shares(self, actions: np.ndarray, observations: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        if len(self._shares) == 1:
            return self._step_share(actions, observations, *self._shares[0])
        if self._pool is None or self._pool_process != os.getpid():  # a forked child has the pool, but not its threads
            self._pool, self._pool_process = ThreadPoolExecutor(len(self._shares) - 1), os.getpid()
        jobs = [self._pool.submit(self._step_share, actions, observations, *share) for share in self._shares[1:]]
        try:
            parts = self._step_share(actions, observations, *self._shares[0])
            return parts + [part for job in jobs for part in job.result()]
        except BaseException:
            wait(jobs)
            raise

    def _step_share(
        self, actions: np.ndarray, observations: np.ndarray, first: int, end: int
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """Step some worlds. Returns their reports and the observations of those, nearly always in one part."""
        parts, rows = [], (end - first) * 5 // 4 + WORLDS_UNDER_WAY * self._trains
        while first < end:
            reports, seen = np.zeros(rows, REPORT), np.empty((rows, self.observer.size), np.float32)
            first, count = _step_worlds.call(
                self.episodes, self._setups, self._fleet, actions, observations, reports, seen, first, end
            )
            parts.append((reports[:count], seen[:count]))
        return parts

    def _checked(self, actions: Any, only: np.ndarray | None) -> np.ndarray:
        """All actions are checked before any world moves, so an error changes nothing."""
        if not self._started:
            raise RuntimeError("call reset() before step()")
        actions = np.asarray(actions)
        if actions.shape != (self.num_envs,) or actions.dtype.kind not in "iu":
            raise ValueError(
                f"expected {self.num_envs} whole-number actions, not {actions.dtype} of shape {actions.shape}"
            )
        actions = actions.astype(np.int64)
        idle = None if only is None else ~self._checked_mask("only", only)
        if self.autoreset_mode is not AutoresetMode.SAME_STEP:
            if only is not None:
                raise ValueError("only= needs the same-step autoreset mode")
            if self.autoreset_mode is AutoresetMode.DISABLED and self._resting.any():
                raise RuntimeError(f"world {self._resting.argmax()} has finished; reset it by the option reset_mask")
            idle = self._resting
        if idle is not None:
            actions[idle] = STOP
        if (number := _first_masked.call(self._fleet, actions)) >= 0:
            simulation, action = self._simulations[number], int(actions[number])
            scenario = self.scenarios[self._fleet.scenario[number]]
            error = masked_action(scenario, simulation.world, action, simulation.why_closed(action))
            raise ValueError(f"world {number}: {error}")
        if idle is not None:
            actions[idle] = NO_ACTION
        return actions

    def _info(self) -> dict[str, Any]:
        fleet = self._fleet
        pending = {
            "action_mask": fleet.masks.copy(),
            "scenario": fleet.scenario.copy(),
            "episodes_done": fleet.episodes_done.copy(),
            "switch": fleet.switch.copy(),
            "train": fleet.train.copy(),
            "t": fleet.t.copy(),
        }
        return with_masks(pending, self._all_worlds)

    def close_extras(self, **kwargs: Any) -> None:
        if self._pool:
            self._pool.shutdown()
            self._pool = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_pool": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        # Kernels chose each world's scenario, which its Python side does not know of.
        for episode, number in zip(self.episodes, self._fleet.scenario, strict=True):
            point_at(episode, self._setups[number])


def _joined(parts: Sequence[np.ndarray]) -> np.ndarray:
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

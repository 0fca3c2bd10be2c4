"""Any router as a Flatland policy."""

from collections.abc import Mapping, Sequence
from typing import Any

from flatland.envs.observations import FullEnvObservation
from flatland.envs.rail_env import RailEnv
from flatland.envs.rail_env_action import RailEnvActions
from flatland.envs.rail_env_policy import RailEnvPolicy

from switchfl.bridge.live import LiveSimulation
from switchfl.bridge.referee import Disagreement
from switchfl.engine.network import network_of
from switchfl.scenario import checked_departures

from ..errors import UserError
from ..routers.configs import router_config
from ..routers.interface import Briefing
from ..routers.loading import LoadedRouter
from ..runner.randomness import router_seed
from ..suites.frozen import EpisodeKey
from .tick_by_tick import tick_player


class RouterObservation(FullEnvObservation):  # type: ignore[misc]
    """The observation builder of `RouterPolicy`: each train observes the env itself."""


class RouterPolicy(RailEnvPolicy):  # type: ignore[misc]
    """Drives the trains of a stock `RailEnv` by a router's decisions. It learns of a disruption when it strikes.

    `router` is whatever `switchfl run router=` takes, a config with a `_target_`, or the router itself.
    `settings` change its config. `departures`, `seed` and `task` are those of a run.
    An episode begins whenever the env is at tick 0, and the env must be stepped once with each answer.
    """

    obs_builder = RouterObservation

    def __init__(
        self,
        router: Any = "planner",
        *,
        departures: str = "signalled",
        seed: int = 0,
        task: str = "flatland",
        **settings: Any,
    ) -> None:
        self._departures, self._seed, self._task = checked_departures(departures), seed, task
        self._router = LoadedRouter(_config_of(router) | settings)
        if self._router.is_policy:
            raise UserError(f"{router!r:.80} is a Flatland policy already, so it needs no RouterPolicy")
        self._simulation: LiveSimulation | None = None
        self._actions: list[int] = []

    def act_many(
        self, handles: Sequence[int], observations: Sequence[Any] | Mapping[int, Any], **kwargs: Any
    ) -> dict[int, RailEnvActions]:
        """Asked again before the env has stepped, it gives the same answer."""
        env = _env_of(observations)
        if env.dones["__all__"]:
            raise UserError("the env's episode is over; call its reset()")
        if env._elapsed_steps == 0:
            self._begin(env)
        else:
            self._follow(env)
        return {handle: RailEnvActions(self._actions[handle]) for handle in handles}

    def act(self, observation: Any, **kwargs: Any) -> RailEnvActions:
        raise UserError("RouterPolicy decides for all trains at once; call act_many()")

    def _begin(self, env: RailEnv) -> None:
        self._simulation = None
        simulation = LiveSimulation(env, self._departures, self._router.observer)
        # An exported scenario has its hash for a seed, so the router draws what it would in a run.
        key = EpisodeKey(task=self._task, index=0, scenario=f"{(env.random_seed or 0) % 2**256:064x}")
        briefing = Briefing(self._task, network_of(simulation.scenario), self._departures, router_seed(self._seed, key))
        player = self._router.for_episodes([briefing])
        simulation.set_hold(self._router.hold_of(player))
        self._make_choices = tick_player(player, simulation, briefing)
        self._decide(simulation)

    def _follow(self, env: RailEnv) -> None:
        simulation = self._simulation
        if not (simulation and simulation.env is env and 0 <= env._elapsed_steps - simulation.world.tick <= 1):
            raise UserError(
                f"RouterPolicy cannot take over at tick {env._elapsed_steps}; "
                "it must be asked on every tick of one env, from tick 0"
            )
        if env._elapsed_steps == simulation.world.tick:
            return
        self._simulation = None  # after an error, the episode cannot go on
        try:
            simulation.follow()
        except Disagreement as error:
            raise UserError(
                f"the env was given other actions than RouterPolicy's, or has effects other than malfunctions: {error}"
            ) from None
        self._decide(simulation)

    def _decide(self, simulation: LiveSimulation) -> None:
        self._make_choices()
        self._actions, self._simulation = simulation.final_actions(), simulation


def _config_of(router: Any) -> dict[str, Any]:
    if isinstance(router, str):
        return router_config(router)
    return dict(router) if isinstance(router, Mapping) else {"_target_": f"{__name__}.given_router", "router": router}


def given_router(router: Any) -> Any:
    """The target of a config that holds the router itself."""
    return router


def _env_of(observations: Sequence[Any] | Mapping[int, Any]) -> RailEnv:
    env = next(iter(observations.values() if isinstance(observations, Mapping) else observations), None)
    if not isinstance(env, RailEnv):
        raise UserError(
            f"RouterPolicy must observe the RailEnv itself, but it observes a {type(env).__name__}; "
            "use the observation builder switchfl_benchmark.flatland.RouterObservation"
        )
    return env

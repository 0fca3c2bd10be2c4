"""The engine in step with a stock `RailEnv` that someone else runs."""

import operator

import numpy as np

from ..engine.episode import answer, load, next_decision, run_tick, settle_actions
from ..engine.state import EVENT, STOP, TrainState
from ..observer import CompiledObserver
from ..scenario import Scenario
from ..simulation import Simulation
from ..simulation.holding import NO_HOLD, HoldLike
from . import flatland_compat as flatland
from .capture import capture_timetable
from .referee import compare_trains

_HELD = (TrainState.MALFUNCTION, TrainState.MALFUNCTION_OFF_MAP)


class LiveSimulation(Simulation):
    """Follows a freshly reset env, and learns of each disruption from the trains that it has struck.

    It never runs a tick by itself. For each tick, `act` while `next_choice()`, give `final_actions()` to the env's
    `step`, and then `follow()`.
    """

    def __init__(
        self, env: flatland.RailEnv, departures: str, observer: CompiledObserver | None, hold: HoldLike = NO_HOLD
    ) -> None:
        self.env = env
        # With the train actions kept, the engine does not skip to the horizon.
        super().__init__([capture_timetable(env)], departures, observer, hold=hold, keep_train_actions=True)
        self._departure_events = self.episode.setup.events

    def reset(self, scenario: Scenario | None = None, seed: int = 0) -> None:
        if scenario is not None:
            raise ValueError("a live simulation plays only its env's scenario")
        load(self.episode, self.episode.setup, seed)

    def next_choice(self) -> bool:
        """Go on to the present tick's next choice. False means that all are made; do not ask again on this tick."""
        return next_decision(self.episode)

    def act(self, action: int) -> None:
        if not (0 <= (action := operator.index(action)) <= STOP and answer(self.episode, action)):
            raise self.refusal(action)

    def final_actions(self) -> list[int]:
        """The Flatland action of each train, once the tick's choices are made."""
        settle_actions(self.episode)
        return self.world.trains["action"].tolist()

    def follow(self) -> None:
        """Run the tick that the env has just run. Raises `Disagreement` if it went otherwise there."""
        tick, departures = self.world.tick + 1, self._departure_events
        # Flatland has counted this tick off already. The engine ignores those that it knows of.
        held = [
            (tick, agent.handle, agent.malfunction_handler.malfunction_down_counter + 1)
            for agent in self.env.agents
            if agent.state in _HELD
        ]
        self.episode.setup.events = np.array(departures[departures["tick"] == tick].tolist() + held, EVENT)
        self.episode.next_event = self.episode.quiet_until = 0
        run_tick(self.episode)
        compare_trains(self, self.env)

"""Flatland policies and observation builders, as users would write them."""

import copy
import sys

import numpy as np
from flatland.core.env_observation_builder import ObservationBuilder
from flatland.envs.observations import FullEnvObservation, Node
from flatland.envs.rail_env_action import RailEnvActions
from flatland.envs.rail_env_policy import RailEnvPolicy


class Handles(ObservationBuilder):
    def get(self, handle=0):
        return handle


class Constant(ObservationBuilder):
    def __init__(self, value):
        self.value = value

    def get(self, handle=0):
        return self.value


class Echo(RailEnvPolicy):
    """Its observation is its action."""

    def act(self, observation):
        return observation


class WantsTrees(RailEnvPolicy):
    def act(self, observation):
        assert observation is None or isinstance(observation, Node)
        return RailEnvActions.MOVE_FORWARD


class Wanders(RailEnvPolicy):
    obs_builder = Handles

    def act_many(self, handles, observations):
        return dict(enumerate(np.random.choice(5, len(handles), p=[0.1, 0.25, 0.25, 0.25, 0.15])))  # noqa: NPY002


class Faulty(RailEnvPolicy):
    """Runs straight on, and does something odd at tick 20."""

    obs_builder = FullEnvObservation

    def __init__(self, fault=None):
        self.fault = fault

    def act_many(self, handles, observations):
        env, actions = observations[0], dict.fromkeys(handles, RailEnvActions.MOVE_FORWARD)
        match self.fault if env._elapsed_steps == 20 else None:
            case "raises":
                raise KeyError("lost")
            case "exits":
                sys.exit(3)
            case "list":
                return list(actions.values())
            case "seven" | "text":
                actions[1] = 7 if self.fault == "seven" else "go"
            case "stray":
                actions["0"] = 2
            case "ends":
                env._max_episode_steps = 22
            case "breaks":
                for agent in env.agents:
                    agent.malfunction_handler.malfunction_down_counter = 1000
            case "copies":
                copy.deepcopy(env).step(actions)
        return actions

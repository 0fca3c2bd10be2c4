"""Flatland's own deadlock-avoidance heuristic, which drives the trains of a stock `RailEnv` directly."""

from flatland_baselines.deadlock_avoidance_heuristic.policy.deadlock_avoidance_policy import (
    DeadlockAvoidanceHeuristics,
)

from switchfl import Scenario
from switchfl.engine.state import TrainState


def run_official_heuristic(scenario: Scenario) -> tuple[float, float]:
    """The share delivered and Flatland's score."""
    env, policy = scenario.to_rail_env(), DeadlockAvoidanceHeuristics(seed=0)
    handles = list(env.get_agent_handles())
    rewards = [0.0] * len(handles)
    while not env.dones["__all__"]:
        # The heuristic's observation is the env itself.
        step_rewards = env.step(policy.act_many(handles, [env] * len(handles)))[1]
        rewards = [total + step_rewards[handle] for handle, total in enumerate(rewards)]
    delivered = sum(agent.state == TrainState.DONE for agent in env.agents) / len(handles)
    score = env.rewards.normalize(*rewards, num_agents=len(handles), max_episode_steps=scenario.horizon)
    return delivered, float(score)

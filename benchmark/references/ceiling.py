"""What an episode would give if each train had the railway to itself."""

import dataclasses

from switchfl import Scenario, rollout
from switchfl.engine.disruptions import delays_of_train


def run_alone(scenario: Scenario) -> tuple[float, float]:
    """The share delivered and the score when each train takes its shortest path alone, with its own disruptions."""
    breakdowns: list[list] = [[] for _ in scenario.trains]
    for breakdown in scenario.breakdowns:
        breakdowns[breakdown.train].append(breakdown._replace(train=0))
    alone = [
        dataclasses.replace(
            scenario,
            trains=(train,),
            breakdowns=tuple(breakdowns[handle]),
            delays=delays_of_train(scenario.delays, handle) if scenario.delays else None,
        )
        for handle, train in enumerate(scenario.trains)
    ]
    outcomes = rollout(alone, "shortest_path", threads=1)
    return float(outcomes.delivered.mean()), float(outcomes.score.mean())

"""What an episode would give if each train had the railway to itself."""

import dataclasses

from switchfl import Scenario, rollout


def run_alone(scenario: Scenario) -> tuple[float, float]:
    """The share delivered and the score when each train takes its shortest path alone, with its own breakdowns."""
    breakdowns: list[list] = [[] for _ in scenario.trains]
    for breakdown in scenario.breakdowns:
        breakdowns[breakdown.train].append(breakdown._replace(train=0))
    alone = [
        dataclasses.replace(scenario, trains=(train,), breakdowns=tuple(own))
        for train, own in zip(scenario.trains, breakdowns, strict=True)
    ]
    outcomes = rollout(alone, "shortest_path", threads=1)
    return float(outcomes.delivered.mean()), float(outcomes.score.mean())

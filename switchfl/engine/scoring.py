"""The figures of an episode, with Flatland's own score."""

import numpy as np

from ..compiled import kernel
from .halts import was_just_halted
from .state import UNREACHABLE, Episode, TrainState
from .stops import stop_penalties
from .timing import position, running_time, total_delay


@kernel
def _flatland_reward(episode: Episode, train: np.record) -> float:
    world, score = episode.world, episode.world.timetable.score[0]
    if train.state == TrainState.DONE:
        reward = float(min(train.latest_arrival - train.arrival, 0))
    else:
        # Flatland counts the cell that the train is on, and ignores both its progress and its stops.
        moves = world.timetable.distances[train.target_table, position(train)]
        still_needed = running_time(train, moves + 1, 0) if moves < UNREACHABLE else 0
        if train.node < 0:
            reward = -score.cancellation_factor * (still_needed + score.cancellation_time_buffer)
        else:
            reward = min(train.latest_arrival - world.tick - still_needed, -score.target_not_reached_minimum_penalty)
    halts = train.forced_halts + was_just_halted(train)
    if halts:
        reward -= score.collision_factor * halts * (train.speed / train.cell_length)
    return reward - stop_penalties(episode, train)


@kernel
def write_outcome(episode: Episode, outcomes: np.ndarray, row: int) -> None:
    world, outcome = episode.world, outcomes[row]
    horizon = world.timetable.horizon
    outcome.on_time = outcome.deadlocked = outcome.never_departed = outcome.unreachable = 0
    rewards = 0.0
    for handle in range(world.train_count):
        train = world.trains[handle]
        rewards += max(_flatland_reward(episode, train), -horizon)
        if train.state == TrainState.DONE:
            outcome.on_time += train.arrival <= train.latest_arrival
        else:
            outcome.never_departed += train.node < 0
            outcome.deadlocked += train.node >= 0 and train.stuck
            outcome.unreachable += world.timetable.distances[train.target_table, train.start] == UNREACHABLE
    outcome.score = rewards / (horizon * world.train_count) + 1
    outcome.ticks, outcome.trains, outcome.delivered = world.tick, world.train_count, world.arrived
    outcome.decisions, outcome.choices = episode.decisions, episode.choices
    outcome.unforced_stops, outcome.delay = episode.unforced_stops, total_delay(world)

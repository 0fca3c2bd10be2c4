"""Spreads closed transitions over the steps, one for each world and step, so that they fit a TensorDict.

A step opens one transition, but closes anything from none to one for each train. Those that do not fit
wait here, which takes no more steps than there are trains.
"""

from typing import Annotated

import numpy as np

from switchfl.compiled import Bundle, kernel, records, table

LINK = records(
    step=np.int64,  # on which the decision was taken; -1 if there is no transition
    next_step=np.int64,  # on which the same train's next decision is taken; -1 if it has none
    tau=np.int64,
    reward=np.float32,
    arrived=np.bool_,
    deadlocked=np.bool_,
)


class TransitionQueue(Bundle):
    """A ring of links for each world."""

    waiting: Annotated[np.ndarray, table(LINK, 2)]
    first: Annotated[np.ndarray, table(np.int64)]
    length: Annotated[np.ndarray, table(np.int64)]
    decided_on: Annotated[np.ndarray, table(np.int64, 2)]  # by world and train: the step of its open decision
    latest: Annotated[np.ndarray, table(LINK)]  # by world: what the last step gave out


def empty_queue(worlds: int, trains: int) -> TransitionQueue:
    queue = TransitionQueue(
        waiting=np.zeros((worlds, trains + 1), LINK),
        first=np.zeros(worlds, np.int64),
        length=np.zeros(worlds, np.int64),
        decided_on=np.zeros((worlds, trains), np.int64),
        latest=np.zeros(worlds, LINK),
    )
    forget(queue, np.ones(worlds, np.bool_))
    return queue


@kernel
def _blank(link: np.record) -> None:
    link.step = link.next_step = -1
    link.tau, link.reward, link.arrived, link.deadlocked = 0, 0.0, False, False


@kernel
def forget(queue: TransitionQueue, worlds: np.ndarray) -> None:
    """Empty the queues of the marked worlds."""
    for world in range(len(worlds)):
        if worlds[world]:
            queue.length[world] = 0
            _blank(queue.latest[world])


@kernel
def advance(
    queue: TransitionQueue,
    steps: np.ndarray,
    stepped: np.ndarray,
    trains: np.ndarray,
    reports: np.ndarray,
    rewards: np.ndarray,
) -> None:
    """Take in a step that decided about `trains` and closed `reports`, and give out each oldest link."""
    worlds, room = queue.waiting.shape
    for world in range(worlds):
        queue.decided_on[world, trains[world]] = steps[world]
    for row in range(len(reports)):
        report = reports[row]
        link = queue.waiting[report.world, (queue.first[report.world] + queue.length[report.world]) % room]
        queue.length[report.world] += 1
        link.step = queue.decided_on[report.world, report.train]
        link.next_step = steps[report.world] + 1 if report.next_switch >= 0 else -1
        link.tau, link.reward = report.tau, rewards[row]
        link.arrived, link.deadlocked = report.terminal, report.deadlocked
    for world in range(worlds):
        if queue.length[world] == 0 or not stepped[world]:
            _blank(queue.latest[world])
            continue
        queue.latest[world] = queue.waiting[world, queue.first[world]]
        queue.length[world] -= 1
        # An empty ring starts afresh, where it is still in the cache.
        queue.first[world] = (queue.first[world] + 1) % room if queue.length[world] else 0

"""What `switchfl replay` prints about an episode's deadlocks and lost trains."""

from collections.abc import Iterator

from switchfl.causes import Fate, find_waits, grouped, lost_trains, seal_of
from switchfl.recording import Recording, Status

_MOST_DEADLOCKS_PRINTED = 5


def deadlock_lines(recording: Recording) -> Iterator[str]:
    for deadlock in recording.deadlocks[:_MOST_DEADLOCKS_PRINTED]:
        tick, trains, queue = deadlock
        waits = (
            f"train {train} waits for {' or '.join(map(str, recording.stuck[train].waits_for)) or 'a way on'}"
            for train in trains
        )
        yield f"deadlock at tick {tick}: {'; '.join(waits)}" + f" ({len(queue)} more stuck behind)" * bool(queue)
        seal = seal_of(recording, deadlock)
        yield f"  sealed at tick {seal.tick}: {seal.explanation}"
    if len(recording.deadlocks) > _MOST_DEADLOCKS_PRINTED:
        yield f"the page lists all {len(recording.deadlocks)} deadlocks"


def loss_lines(recording: Recording) -> Iterator[str]:
    """The other lost trains by fate and cause, with the one of each group that lost most time."""
    for group in grouped(lost_trains(recording, find_waits(recording))):
        worst = max(group, key=lambda lost: lost.ticks)
        if worst.fate != Fate.DEADLOCKED:
            more = f" ({len(group) - 1} more like it)" * (len(group) > 1)
            yield f"{worst.fate}: train {worst.train}, {worst.explanation(recording.ticks)}{more}"


def worst_off(recording: Recording) -> int:
    """The train that sealed the first deadlock, or else one that ran but did not arrive, or else the latest."""
    if recording.deadlocks:
        return seal_of(recording, recording.deadlocks[0]).train
    last, trains = recording.at(recording.ticks), recording.scenario.trains
    return max(
        range(len(trains)),
        key=lambda handle: (
            last["node"][handle] >= 0,
            last["status"][handle] != Status.ARRIVED,
            last["tick"][handle] - trains[handle].latest_arrival,
        ),
    )

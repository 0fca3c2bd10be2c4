"""Every train that did not arrive, with its fate and the main cause of it."""

from collections import Counter, defaultdict
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from ..engine.setup import setup_of
from ..engine.state import UNREACHABLE
from ..recording import Recording, Status
from .waits import CAUSE_PHRASES, Cause


class Fate(StrEnum):
    """A *stranded* train stood at the end for longer than the rest of its way takes. One *out of time* did not."""

    DEADLOCKED = "deadlocked"
    STRANDED = "stranded"
    NEVER_DEPARTED = "never departed"
    OUT_OF_TIME = "out of time"


class LostTrain(NamedTuple):
    """`cause` cost the train `ticks` in all, from tick `since` on. `others` are the trains most in its way."""

    train: int
    fate: Fate
    cause: Cause
    others: tuple[int, ...] = ()
    since: int | None = None
    ticks: int = 0
    head: int | None = None  # the first train of its queue, if that is not one of `others`

    def explanation(self, last_tick: int) -> str:
        queue = "" if self.head is None else f", in a queue headed by train {self.head}"
        return self._own_cause(last_tick) + queue

    def _own_cause(self, last_tick: int) -> str:
        others = " or ".join(f"train {other}" for other in self.others) or "another train"
        phrase = CAUSE_PHRASES[self.cause].format(others)
        if self.since is None:
            return f"{phrase}, which cost {self.ticks:,} ticks" if self.ticks else phrase
        if self.since + self.ticks > last_tick:
            return f"{phrase} since tick {self.since}"
        return f"{phrase} for {self.ticks:,} of the {last_tick + 1 - self.since:,} ticks since tick {self.since}"


def lost_trains(recording: Recording, waits: np.ndarray) -> list[LostTrain]:
    """By handle. `waits` are those of `find_waits`."""
    handles = np.arange(1, len(recording.scenario.trains))
    sightings = np.split(recording.sightings, np.searchsorted(recording.sightings["train"], handles))
    own_waits = np.split(waits, np.searchsorted(waits["train"], handles))
    lost = {
        handle: _lost_train(recording, handle, seen, own)
        for handle, (seen, own) in enumerate(zip(sightings, own_waits, strict=True))
        if seen["status"][-1] != Status.ARRIVED
    }
    behind = recording.at(recording.ticks)["behind"].tolist()
    ahead = {
        handle: behind[handle]
        for handle, each in lost.items()
        if each.cause == Cause.TRAIN_AHEAD and each.others == (behind[handle],)
    }
    return [each._replace(head=_head_of_queue(handle, ahead)) for handle, each in lost.items()]


def _head_of_queue(handle: int, ahead: dict[int, int]) -> int | None:
    passed = set()
    while handle in ahead:
        if handle in passed:
            return None
        passed.add(handle)
        handle = ahead[handle]
    return handle if len(passed) > 1 else None


def grouped(lost: list[LostTrain]) -> list[list[LostTrain]]:
    """The trains of each fate and cause, in the order of `Fate`, and then the larger group first."""
    groups = defaultdict(list)
    for each in lost:
        groups[each.fate, each.cause].append(each)
    return sorted(groups.values(), key=lambda group: (list(Fate).index(group[0].fate), -len(group)))


def _lost_train(recording: Recording, handle: int, seen: np.ndarray, waits: np.ndarray) -> LostTrain:
    if handle in recording.stuck:
        tick, others = recording.stuck[handle]
        cause = Cause.DEADLOCK if others else Cause.NO_WAY
        return LostTrain(handle, Fate.DEADLOCKED, cause, others, tick, recording.ticks + 1 - tick)

    setup, speed = setup_of(recording.scenario), recording.scenario.trains[handle].speed
    train, distances, node = setup.trains[handle], setup.timetable.distances, seen["node"][-1]
    entered = seen["tick"][1:][np.diff(seen["node"]) != 0]
    moves_left = int(distances[train["target_table"], node if node >= 0 else train["start"]])
    waits = waits[waits["cause"] != Cause.NONE]
    last_waits = waits[waits["tick"] >= entered.max(initial=0)]
    if node < 0:
        fate = Fate.NEVER_DEPARTED
    elif len(last_waits) and (moves_left == UNREACHABLE or int(last_waits["ticks"].sum()) > moves_left / speed):
        fate, waits = Fate.STRANDED, last_waits
    else:
        fate = Fate.OUT_OF_TIME
    if moves_left == UNREACHABLE:
        return LostTrain(handle, fate, Cause.NO_WAY)

    lost = _longest_wait(handle, fate, waits)
    detour = int((len(entered) - 1 + moves_left - int(distances[train["route_table"], train["start"]])) / speed)
    if fate == Fate.OUT_OF_TIME and detour > lost.ticks:
        return LostTrain(handle, fate, Cause.DETOUR, ticks=detour)
    return lost


def _longest_wait(handle: int, fate: Fate, waits: np.ndarray) -> LostTrain:
    """The last wait would mislead: a passing train or a breakdown often interrupts a long one."""
    if not len(waits):
        return LostTrain(handle, fate, Cause.HORIZON)
    cause = Cause(int(np.bincount(waits["cause"], waits["ticks"]).argmax()))
    waits, ticks_behind = waits[waits["cause"] == cause], Counter[tuple[int, ...]]()
    for pair, ticks in zip(waits["others"].tolist(), waits["ticks"].tolist(), strict=True):
        ticks_behind[tuple(pair)] += ticks
    ((pair, ticks),) = ticks_behind.most_common(1)
    since = int(waits["tick"][(waits["others"] == pair).all(axis=1)][0])
    return LostTrain(handle, fate, cause, tuple(sorted(set(pair) - {-1})), since, ticks)

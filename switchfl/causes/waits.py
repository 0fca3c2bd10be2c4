"""What kept each train standing, tick by tick."""

from enum import IntEnum

import numpy as np

from ..compiled import records
from ..engine.setup import setup_of
from ..engine.state import STOP, MaskReason
from ..recording import Recording, Status


class Cause(IntEnum):
    """What costs a train its time. `DETOUR` and `HORIZON` apply only to a whole journey."""

    NONE = 0
    ROUTER = 1
    TRAIN_AHEAD = 2
    ONCOMING_TRAIN = 3
    BREAKDOWN_AHEAD = 4
    BREAKDOWN = 5
    TIMETABLED_STOP = 6
    DEADLOCK = 7
    NO_WAY = 8
    DETOUR = 9
    HORIZON = 10


CAUSE_PHRASES = {
    Cause.ROUTER: "held by the router",
    Cause.TRAIN_AHEAD: "behind {}",
    Cause.ONCOMING_TRAIN: "waiting for oncoming {}",
    Cause.BREAKDOWN_AHEAD: "behind a broken-down or delayed train",
    Cause.BREAKDOWN: "broken down or delayed",
    Cause.TIMETABLED_STOP: "at a timetabled stop",
    Cause.DEADLOCK: "waiting for {}",
    Cause.NO_WAY: "with no way to its target",
    Cause.DETOUR: "sent a long way round",
    Cause.HORIZON: "never held up, but the episode ended first",
}
"""`{}` stands for the trains in the way."""

WAIT = records(
    train=np.int32,
    tick=np.int32,
    ticks=np.int32,  # for how long the cause lasts
    cause=np.int8,
    others=(np.int32, 2),  # the trains in its way, the larger handle first; -1 for none
)

_BY_STATUS = {
    Status.BROKEN_DOWN: Cause.BREAKDOWN,
    Status.AT_STOP: Cause.TIMETABLED_STOP,
    Status.DEADLOCKED: Cause.DEADLOCK,
}
# Where the two exits are closed for different reasons, the later one here counts.
_BY_CLOSURE = {
    MaskReason.TARGET_UNREACHABLE: Cause.NO_WAY,
    MaskReason.TRAIN_BROKEN: Cause.BREAKDOWN,
    MaskReason.BROKEN_TRAIN_AHEAD: Cause.BREAKDOWN_AHEAD,
    MaskReason.START_TAKEN: Cause.TRAIN_AHEAD,
    MaskReason.SWITCH_TAKEN: Cause.TRAIN_AHEAD,
    MaskReason.ONCOMING_TRAIN: Cause.ONCOMING_TRAIN,
    MaskReason.OPEN: Cause.ROUTER,
}


def find_waits(recording: Recording) -> np.ndarray:
    """A `WAIT` whenever a train's cause changes, by train and then tick. One that does not wait has `Cause.NONE`."""
    sightings, span = recording.sightings, recording.ticks + 1
    stops = recording.decisions[recording.decisions["action"] == STOP]
    seen_from = sightings["train"].astype(np.int64) * span + sightings["tick"]
    stopped_from = stops["train"].astype(np.int64) * span + stops["tick"] + 1  # a decision shows one tick later
    stopped_until = stopped_from + stops["repeats"]
    changes = np.unique(np.concatenate([seen_from, stopped_from, stopped_until]))
    changes = changes[changes < len(recording.scenario.trains) * span]
    seen = sightings[np.searchsorted(seen_from, changes, side="right") - 1]
    stop = np.searchsorted(stopped_from, changes, side="right") - 1

    waits = np.zeros(len(changes), WAIT)
    waits["train"], waits["tick"] = np.divmod(changes, span)
    waits["others"] = -1
    for status, cause in _BY_STATUS.items():
        waits["cause"][seen["status"] == status] = cause
    stands = np.isin(seen["status"], [Status.HELD, Status.WAITING_TO_DEPART])
    stopped = stands & (changes < np.append(stopped_until, 0)[stop])
    unasked = stands & ~stopped
    waits["cause"][stopped], waits["others"][stopped] = _of_stops(stops[stop[stopped]])
    waits["cause"][unasked] = _of_sightings(recording, seen[unasked], changes[unasked], seen_from)
    waits["others"][unasked, 0] = seen["behind"][unasked]
    return _merged(waits, span)


def _of_stops(stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    causes = np.zeros(len(stops), np.int8)
    for closure, cause in _BY_CLOSURE.items():
        causes[(stops["closures"] == closure).any(axis=1)] = cause
    others = -np.sort(-stops["blockers"], axis=1)
    others[others[:, 0] == others[:, 1], 1] = -1
    others[causes == Cause.ROUTER] = -1
    return causes, others


def _of_sightings(recording: Recording, seen: np.ndarray, keys: np.ndarray, seen_from: np.ndarray) -> np.ndarray:
    """The causes of trains that stand although no switch stopped them."""
    span, setup = recording.ticks + 1, setup_of(recording.scenario)
    other_keys = seen["behind"].astype(np.int64) * span + keys % span
    other_nodes = recording.sightings["node"][np.searchsorted(seen_from, other_keys, side="right") - 1]
    resources = setup.track.nodes["resource"]
    oncoming = (seen["node"] < 0) & (resources[other_nodes] != resources[setup.trains["start"][seen["train"]]])
    if recording.is_direct:  # with no signalling, only an occupied cell stops a train against the policy's will
        return np.where((seen["behind"] >= 0) & ~oncoming, Cause.TRAIN_AHEAD, Cause.ROUTER)
    blocked = np.where(oncoming, Cause.ONCOMING_TRAIN, Cause.TRAIN_AHEAD)
    return np.where(seen["behind"] >= 0, blocked, Cause.NONE)


def _merged(waits: np.ndarray, span: int) -> np.ndarray:
    before, after = waits[:-1], waits[1:]
    differs = (after["tick"] == 0) | (after["cause"] != before["cause"]) | (after["others"] != before["others"]).any(1)
    waits = waits[np.append(True, differs)]
    ends = np.append(waits["tick"][1:], 0)
    waits["ticks"] = np.where(ends == 0, span, ends) - waits["tick"]
    return waits

"""The decision that sealed a deadlock: the last one that let any of its trains onto a line."""

from typing import NamedTuple

import numpy as np

from ..deadlocks import Deadlock
from ..engine.network import network_of
from ..engine.state import STOP, MaskReason
from ..recording import Recording
from ..scenario.cells import SIDE_NAMES


class Seal(NamedTuple):
    """`decision` is a row of `Recording.decisions`. It is None if no switch was asked, as in an automatic departure."""

    tick: int
    train: int
    decision: int | None
    explanation: str


def seal_of(recording: Recording, deadlock: Deadlock) -> Seal:
    involved = list(deadlock.trains)
    for handle in involved:  # grows, as one of them may also wait for a train of an earlier deadlock
        involved += [other for other in recording.stuck[handle].waits_for if other not in involved]
    tick, handle, row = max(_last_commitment(recording, handle) for handle in involved)

    before, entered = recording.sightings[row - 1 : row + 1]
    first, end = np.searchsorted(recording.decisions["train"], [handle, handle + 1])
    own = recording.decisions[first:end]
    taken = np.flatnonzero((own["tick"] <= tick) & (tick < own["tick"] + own["repeats"]) & (own["action"] != STOP))
    decision = int(first + taken[0]) if len(taken) else None
    if before["node"] < 0:
        deed = "departed" if decision is None else "was told to depart"
    elif decision is None:
        on_junction = network_of(recording.scenario).track.nodes["junction"][before["node"]]
        deed = _passage(recording, before) if on_junction else f"was sent onto {_switch_name(recording, entered)}"
    else:
        had_both = (recording.decisions["closures"][decision] == MaskReason.OPEN).all()
        deed = _passage(recording, entered) + (", though another exit was open" if had_both else ", its only open exit")
    return Seal(tick, handle, decision, f"train {handle} {deed}")


def _last_commitment(recording: Recording, handle: int) -> tuple[int, int, int]:
    """The tick before the train last took a line, or stopped on a crossing; its handle; and the sighting's row."""
    first, end = np.searchsorted(recording.sightings["train"], [handle, handle + 1])
    path = recording.sightings["node"][first:end]
    moves = np.flatnonzero(np.diff(path)) + 1
    nodes = network_of(recording.scenario).track.nodes
    # Signalling fixes a train's exit as it enters a junction. A Flatland policy may choose until it leaves.
    commits = nodes["junction"][path[moves - recording.is_direct]] | (path[moves - 1] < 0)
    commits[-1] |= nodes["switch"][path[-1]] >= 0
    row = int(first + moves[commits][-1])
    return int(recording.sightings["tick"][row]) - 1, handle, row


def _passage(recording: Recording, on_switch: np.record) -> str:
    nodes = network_of(recording.scenario).track.nodes
    ahead = nodes["ahead"][on_switch["node"], on_switch["exit"]]
    side = SIDE_NAMES[nodes["heading"][ahead]] if ahead >= 0 else "towards an open end"
    return f"was sent {side} at {_switch_name(recording, on_switch)}"


def _switch_name(recording: Recording, on_switch: np.record) -> str:
    network = network_of(recording.scenario)
    return network.switches[network.track.nodes["switch"][on_switch["node"]]].name

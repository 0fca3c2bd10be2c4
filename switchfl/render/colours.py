"""One set of colours for every picture. The hues stay apart under the common kinds of colour blindness."""

from ..recording import Status
from ..scenario import Scenario

PAPER, INK, FAINT_INK = "#ffffff", "#1d2430", "#5f6875"
TRACK, SWITCH, RESERVED, PLATFORM = "#98a1ad", "#4a5361", "#a9d6f5", "#e9e0c9"

STATUS_COLOURS = {
    Status.NOT_DUE: "#eef0f3",
    Status.WAITING_TO_DEPART: "#b4bcc7",
    Status.MOVING: "#0b66b0",
    Status.HELD: "#f0a818",
    Status.AT_STOP: "#00896a",
    Status.BROKEN_DOWN: "#2b2b33",
    Status.DEADLOCKED: "#d62f2f",
    Status.ARRIVED: "#bfe3cf",
}
ON_MAP = (Status.MOVING, Status.HELD, Status.AT_STOP, Status.BROKEN_DOWN, Status.DEADLOCKED)


def status_names(scenario: Scenario) -> dict[Status, str]:
    """A train that a departure delay holds has the status of a broken-down one."""
    names = {status: status.name.lower().replace("_", " ") for status in Status} | {Status.AT_STOP: "at a stop"}
    if scenario.delays:
        names[Status.BROKEN_DOWN] = "broken down or delayed" if scenario.breakdowns else "delayed"
    return names


def number_colour(status: Status) -> str:
    """The colour in which a train's number can be read on its marker."""
    return INK if status == Status.HELD else PAPER

"""`switchfl replay`: one episode of a result or an entry as a web page, a GIF and a time-distance diagram."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from ...documents import Document, UserPath
from ...errors import UserError, one_line
from ..options import parse_options, take_paths

if TYPE_CHECKING:
    from switchfl.recording import Recording

_MOST_DEADLOCKS_PRINTED = 5


class Options(Document):
    """usage: switchfl replay RESULT_OR_ENTRY [episode=N] [OPTION=VALUE ...]

    Play an episode again from its log, and write a web page, a GIF and a time-distance diagram.
    """

    paths: list[Path] = Field(default_factory=list)
    episode: int = Field(0, ge=0, description="its place in result.json, counted from 0")
    train: int | None = Field(None, ge=0, description="whose route the diagram follows; by default the worst off")
    out: UserPath = Field(Path("runs/replays"), description="a folder, or the page's name, ending in .html")
    gif: bool = Field(True, description="false leaves the GIF out")
    width: int | None = Field(None, ge=100, le=4000, description="of the GIF, in pixels; by default to suit the map")
    fps: float = Field(10, ge=0.1, le=50, description="the GIF's frames a second")
    diagram: Literal["png", "pdf", "svg", "false"] = Field("png", description="png, pdf, svg, or false for none")


def main(arguments: list[str]) -> int:
    options = parse_options(Options, arguments)
    (path,) = take_paths(options.paths, "RESULT_OR_ENTRY")

    from switchfl.recording import record_episode
    from switchfl.render import save_gif, save_page, save_time_distance

    from ...results import open_result

    stored, number = open_result(path), options.episode
    scenario, departures, choices = stored.episode(number)
    result, record = stored.result, stored.result.episodes[number]
    if options.train is not None and options.train >= len(scenario.trains):
        raise UserError(f"episode {number} has the trains 0 to {len(scenario.trains) - 1}, but no {options.train}")
    try:
        recording = record_episode(scenario, departures, choices, may_end_early=bool(record.failure))
    except ValueError as error:
        raise UserError(f"{stored.folder}: the log of episode {number} does not fit it: {error}") from None

    title = f"{result.router.name} on {result.suite.name}, episode {number} ({record.label})"
    remark = f"The router failed, so this episode counts as zero: {one_line(record.failure)}" if record.failure else ""
    outcome = recording.outcome
    figures = (
        f"{outcome.delivered}/{outcome.trains} delivered, {outcome.deadlocked} deadlocked, "
        f"{outcome.never_departed} never departed; score {outcome.score:.3f} after {outcome.ticks} ticks"
    )
    print("\n".join(filter(None, [title, remark, figures, *_deadlock_lines(recording), *_loss_lines(recording)])))
    page = options.out
    if page.suffix.lower() != ".html":
        page /= f"{stored.folder.resolve().name}-episode-{number}.html"
    save_page(recording, page, title, remark)
    print(f"wrote {page}")
    if options.diagram != "false":
        train = _worst_off(recording) if options.train is None else options.train
        diagram = page.with_name(f"{page.stem}-train-{train}.{options.diagram}")
        save_time_distance(recording, train, diagram)
        print(f"wrote {diagram}")
    if options.gif:
        save_gif(recording, page.with_suffix(".gif"), options.width, options.fps)
        print(f"wrote {page.with_suffix('.gif')}")
    return 0


def _deadlock_lines(recording: "Recording") -> Iterator[str]:
    from switchfl.causes import seal_of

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


def _loss_lines(recording: "Recording") -> Iterator[str]:
    """The other lost trains by fate and cause, with the one of each group that lost most time."""
    from switchfl.causes import Fate, find_waits, grouped, lost_trains

    for group in grouped(lost_trains(recording, find_waits(recording))):
        worst = max(group, key=lambda lost: lost.ticks)
        if worst.fate != Fate.DEADLOCKED:
            more = f" ({len(group) - 1} more like it)" * (len(group) > 1)
            yield f"{worst.fate}: train {worst.train}, {worst.explanation(recording.ticks)}{more}"


def _worst_off(recording: "Recording") -> int:
    """The train that sealed the first deadlock, or else one that ran but did not arrive, or else the latest."""
    from switchfl.causes import seal_of
    from switchfl.recording import Status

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

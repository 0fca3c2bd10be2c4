"""`switchfl replay`: one episode of a result or an entry as a web page, a GIF and a time-distance diagram."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from ...documents import UserPath
from ...errors import UserError, one_line
from ..command_line import CommandLine, CommandOptions, take_paths


class Options(CommandOptions):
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


def main(line: CommandLine[Options]) -> int:
    options = line.options()
    (path,) = take_paths(options.paths, "RESULT_OR_ENTRY")

    # These would slow --help down.
    from switchfl.recording import record_episode
    from switchfl.render import save_gif, save_page, save_time_distance

    from ...results import open_result
    from ..replay_summary import deadlock_lines, loss_lines, worst_off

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
    print("\n".join(filter(None, [title, remark, figures, *deadlock_lines(recording), *loss_lines(recording)])))
    page = options.out
    if page.suffix.lower() != ".html":
        page /= f"{stored.folder.resolve().name}-episode-{number}.html"
    save_page(recording, page, title, remark)
    print(f"wrote {page}")
    if options.diagram != "false":
        train = worst_off(recording) if options.train is None else options.train
        diagram = page.with_name(f"{page.stem}-train-{train}.{options.diagram}")
        save_time_distance(recording, train, diagram)
        print(f"wrote {diagram}")
    if options.gif:
        save_gif(recording, page.with_suffix(".gif"), options.width, options.fps)
        print(f"wrote {page.with_suffix('.gif')}")
    return 0

"""`switchfl compare`: two routers on the same episodes."""

import shlex
from pathlib import Path

from pydantic import Field

from ...errors import UserError
from ...leaderboard.entry import open_runs
from ...results import StoredResult
from ...results.statistics import figure, figures, paired_difference
from ...results.tables import HEADINGS, formatted, text_table
from ..command_line import CommandLine, CommandOptions, take_paths


class Options(CommandOptions):
    """usage: switchfl compare A B [episodes=5]

    Compare two results or entries on the episodes that they share, and list those where they differ most.
    An entry of several training seeds counts with all of them.
    """

    paths: list[Path] = Field(default_factory=list)
    episodes: int = Field(5, ge=0, description="how many episodes to list")


def main(line: CommandLine[Options]) -> int:
    options = line.options()
    first, second = map(open_runs, take_paths(options.paths, "A", "B"))
    pairs = _shared_episodes(first[0], second[0])
    for letter, (stored, *others) in zip("AB", (first, second), strict=True):
        place = f"{stored.folder.parent}, {len(others) + 1} training seeds of" if others else f"{stored.folder},"
        print(f"{letter}: {stored.result.router.name} ({place} {len(stored.result.episodes)} episodes)")
    print(f"\nOn the {len(pairs)} episodes that both played:\n\n{_differences(first, second, pairs)}")
    _print_largest_gaps(first, second, pairs, options.episodes)
    return 0


def _shared_episodes(first: StoredResult, second: StoredResult) -> list[tuple[int, int]]:
    """Each shared episode's number in either result."""
    rules = [(stored.result.suite.departures, stored.result.provenance.rules) for stored in (first, second)]
    if rules[0] != rules[1]:
        raise UserError("the two were played under different departures or rules: {} and {}".format(*rules))
    numbers = {record.key: number for number, record in enumerate(second.result.episodes)}
    pairs = [(at, numbers[record.key]) for at, record in enumerate(first.result.episodes) if record.key in numbers]
    if not pairs:
        raise UserError(f"{first.folder} and {second.folder} share no episode; run both routers on the same suite")
    return pairs


def _differences(first: list[StoredResult], second: list[StoredResult], pairs: list[tuple[int, int]]) -> str:
    sides = [
        [[run.result.episodes[number] for number in numbers] for run in runs]
        for runs, numbers in zip((first, second), zip(*pairs, strict=True), strict=True)
    ]
    rows, twins = [], [first[0].twins[number] for number, _ in pairs]
    for name in ("delivered", "score", "on_time", "deadlocked"):
        gap = paired_difference(sides[0], sides[1], name, twins)
        means = [formatted(name, sum(figures(run, name).mean() for run in side) / len(side)) for side in sides]
        interval = " to ".join(formatted(name, end, "+") for end in gap.interval or ())
        counts = [gap.higher, gap.equal, gap.lower]
        rows.append([HEADINGS[name], *means, formatted(name, gap.mean, "+"), interval, *counts, f"{gap.p_value:.2g}"])
    return text_table(rows, ["", "A", "B", "A - B", "95% interval", "A higher", "Equal", "B higher", "p"])


def _print_largest_gaps(
    first: list[StoredResult], second: list[StoredResult], pairs: list[tuple[int, int]], count: int
) -> None:
    def mean(runs: list[StoredResult], number: int, name: str) -> float:
        return sum(figure(run.result.episodes[number], name) for run in runs) / len(runs)

    def gap(pair: tuple[int, int]) -> tuple[float, ...]:
        gaps = (mean(first, pair[0], name) - mean(second, pair[1], name) for name in ("delivered", "score"))
        return tuple(round(abs(each), 12) for each in gaps)

    largest = sorted(filter(lambda pair: any(gap(pair)), pairs), key=gap, reverse=True)[:count]
    if largest:
        print("\nThe episodes that differ most:")
    for pair in largest:
        print(f"\n{first[0].result.episodes[pair[0]].label}")
        for letter, runs, number in zip("AB", (first, second), pair, strict=True):
            for stored in runs:
                print(f"  {letter}: {_episode_line(stored, number)}")


def _episode_line(stored: StoredResult, number: int) -> str:
    record = stored.result.episodes[number]
    # "./" keeps a folder such as `seed=1` or `-x` from being read as an option.
    folder = str(stored.folder) if stored.folder.is_absolute() else f"./{stored.folder}"
    outcome = "failed" if record.failure else f"{record.delivered}/{record.trains} delivered, score {record.score:.3f}"
    return f"{outcome:<32} {shlex.join(['switchfl', 'replay', folder, f'episode={number}'])}"

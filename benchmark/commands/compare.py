"""`switchfl compare`: two routers on the same episodes."""

import shlex
from pathlib import Path

from pydantic import Field

from ..cli import UserError
from ..documents import Document
from ..options import parse_options, take_paths
from ..results import StoredResult, open_result
from ..results.statistics import figure, paired_difference
from ..results.tables import HEADINGS, formatted, text_table


class Options(Document):
    """usage: switchfl compare A B [episodes=5]

    Compare two results or entries on the episodes that they share, and list those where they differ most.
    """

    paths: list[Path] = Field(default_factory=list)
    episodes: int = Field(5, ge=0, description="how many episodes to list")


def main(arguments: list[str]) -> int:
    options = parse_options(Options, arguments)
    first, second = map(open_result, take_paths(options.paths, "A", "B"))
    pairs = _shared_episodes(first, second)
    for letter, stored in zip("AB", (first, second), strict=True):
        print(f"{letter}: {stored.result.router.name} ({stored.folder}, {len(stored.result.episodes)} episodes)")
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


def _differences(first: StoredResult, second: StoredResult, pairs: list[tuple[int, int]]) -> str:
    sides = [first.result.episodes[a] for a, _ in pairs], [second.result.episodes[b] for _, b in pairs]
    rows = []
    for name in ("delivered", "score", "on_time", "deadlocked"):
        gap = paired_difference(*sides, name)
        means = [formatted(name, sum(figure(record, name) for record in side) / len(side)) for side in sides]
        interval = " to ".join(formatted(name, end, "+") for end in gap.interval or ())
        counts = [gap.higher, gap.equal, gap.lower]
        rows.append([HEADINGS[name], *means, formatted(name, gap.mean, "+"), interval, *counts, f"{gap.p_value:.2g}"])
    return text_table(rows, ["", "A", "B", "A - B", "95% interval", "A higher", "Equal", "B higher", "p"])


def _print_largest_gaps(first: StoredResult, second: StoredResult, pairs: list[tuple[int, int]], count: int) -> None:
    def gap(pair: tuple[int, int]) -> tuple[float, ...]:
        one, other = first.result.episodes[pair[0]], second.result.episodes[pair[1]]
        return tuple(abs(figure(one, name) - figure(other, name)) for name in ("delivered", "score"))

    largest = sorted(filter(lambda pair: any(gap(pair)), pairs), key=gap, reverse=True)[:count]
    if largest:
        print("\nThe episodes that differ most:")
    for pair in largest:
        print(f"\n{first.result.episodes[pair[0]].label}")
        for letter, stored, number in zip("AB", (first, second), pair, strict=True):
            record = stored.result.episodes[number]
            # "./" keeps a folder such as `seed=1` or `-x` from being read as an option.
            folder = str(stored.folder) if stored.folder.is_absolute() else f"./{stored.folder}"
            figures = f"{record.delivered}/{record.trains} delivered, score {record.score:.3f}"
            command = shlex.join(["switchfl", "replay", folder, f"episode={number}"])
            print(f"  {letter}: {'failed' if record.failure else figures:<32} {command}")

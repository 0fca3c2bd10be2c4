"""`switchfl suites`: list the shipped suites, or draw their test scenarios again."""

from pydantic import Field
from tabulate import tabulate

from switchfl.support.files import write_atomically

from ...documents import Cores
from ...errors import UserError
from ...suites import Suite, load_suite, shipped_suites
from ...suites.catalogue import frozen_file
from ..command_line import CommandLine, CommandOptions


class Options(CommandOptions):
    """usage: switchfl suites [SUITE ...] [regenerate=true]

    List the shipped suites, or regenerate their test scenarios and check that they equal the frozen ones.
    """

    paths: list[str] = Field(default_factory=list)
    regenerate: bool = Field(False, description="draw every test scenario again, without the cache, and compare")
    freeze: bool = Field(False, description="for maintainers: write the frozen file of a new suite or version")
    workers: Cores = None


def main(line: CommandLine[Options]) -> int:
    options = line.options()
    suites = {name: load_suite(name) for name in options.paths or shipped_suites()}
    if options.freeze:
        for suite in suites.values():
            _freeze(suite, options.workers)
    elif options.regenerate:
        unchanged = [_regenerates(suite, options.workers) for suite in suites.values()]
        return int(not all(unchanged))
    else:
        rows = [
            (name, s.version, len(s.tasks), sum(t.episodes for t in s.tasks.values()), s.departures, s.description)
            for name, s in suites.items()
        ]
        print(tabulate(rows, ("Suite", "Version", "Tasks", "Episodes", "Departures", "Description")))
    return 0


def _regenerates(suite: Suite, workers: int | None) -> bool:
    frozen, drawn = suite.freeze(workers), suite.generate(workers, cached=False)
    pairs = list(zip(frozen.manifest.episodes, drawn.manifest.episodes, strict=True))
    changed = [old for old, new in pairs if frozen.scenario(old).content_hash != new.scenario]
    same_hash = suite.hash in (None, drawn.hash)
    if changed:
        verdict = f"{len(changed)} scenarios differ, first {changed[0].label}"
    elif not same_hash:
        verdict = f"its config names another hash, {suite.hash}"
    else:
        verdict = f"all {len(pairs)} scenarios are equal"
    print(f"{suite.name} v{suite.version}: {verdict}; regenerated hash {drawn.hash}")
    return same_hash and not changed


def _freeze(suite: Suite, workers: int | None) -> None:
    if suite not in shipped_suites().values():
        raise UserError(f"only a suite in the package's conf/suite can be frozen; {suite.name} runs without that")
    path = frozen_file(suite)
    if path.exists():
        print(f"{suite.name} v{suite.version} is frozen already; a changed suite needs a new version")
        return
    frozen = suite.generate(workers, cached=False)
    write_atomically(path, frozen.archive.content)
    print(f"{suite.name} v{suite.version} is frozen in {path}; put `hash: {frozen.hash}` in its config")

"""`switchfl verify`: replay entries or results, and recompute their figures."""

import sys
from pathlib import Path
from typing import Literal

from pydantic import Field

from switchfl import ScenarioError

from ...documents import Cores
from ...errors import UserError
from ...leaderboard.entry import DEFAULT_ROOT, StoredEntry, entry_folders
from ...results.folder import ENTRY_FILE, StoredResult, joint_summary, result_folder
from ...results.verification import referee_result, verify_result
from ..command_line import CommandLine, CommandOptions


class Options(CommandOptions):
    """usage: switchfl verify [PATH ...] [referee=flatland [sample=N]]

    Replay the logs of an entry, a result, or a folder of them, and recompute every figure.
    With no path, check the whole leaderboard. No router is run.
    """

    paths: list[Path] = Field(default_factory=list)
    referee: Literal["engine", "flatland"] = Field("engine", description="flatland replays in stock Flatland as well")
    sample: int | None = Field(None, ge=1, description="give Flatland only so many quick episodes of each entry")
    workers: Cores = None


def main(line: CommandLine[Options]) -> int:
    options = line.options()
    if options.sample and options.referee != "flatland":
        raise UserError("sample= needs referee=flatland; the engine always replays every episode")
    rejected = checked = 0
    for path in options.paths or [DEFAULT_ROOT]:
        root = result_folder(path)
        if not (folders := entry_folders(root)):
            raise UserError(f"{root} holds no entry or result")
        is_leaderboard = not options.paths or any(
            (folder / ENTRY_FILE).exists() for folder in folders if folder != root
        )
        for folder in folders:
            checked += 1
            try:
                print(f"verified {folder}: {_verify(folder, is_leaderboard, options)}", flush=True)
            except (UserError, ScenarioError, OSError) as error:
                rejected += 1
                print(f"REJECTED {folder}: {str(error).removeprefix(f'{folder}: ')}", file=sys.stderr)
    if checked > 1:
        print(f"{checked - rejected} of {checked} verified")
    return int(rejected > 0)


def _verify(folder: Path, in_leaderboard: bool, options: Options) -> str:
    if in_leaderboard or (folder / ENTRY_FILE).exists():
        entry = StoredEntry(folder)
        entry.verify()
        if in_leaderboard:
            entry.check_place()
        runs = entry.runs
    else:
        runs = [StoredResult(folder)]
        verify_result(runs[0])
    summary, episodes = joint_summary(runs), len(runs[0].result.episodes)
    verdict = f"{len(runs)} training seeds of " * (len(runs) > 1)
    verdict += f"{episodes} episodes, delivered {summary.delivered:.1%}, score {summary.score:.3f}"
    if episodes < len(runs[0].frozen.manifest.episodes):
        verdict += "; only part of its suite"
    if options.referee == "flatland":
        agreed = sum(referee_result(run, options.sample, options.workers) for run in runs)
        verdict += f"; stock Flatland agrees on {agreed} of them"
    return verdict

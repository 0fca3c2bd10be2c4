"""`switchfl demo`: plays a few episodes on a generated map, and prints decisions and a summary."""

from typing import Literal

from pydantic import Field

from ...documents import CommaList, UserPath
from ..command_line import CommandLine, CommandOptions


class Options(CommandOptions):
    """usage: switchfl demo [OPTION=VALUE ...]

    Play episodes on a generated map, and print the switches' decisions and a summary.
    """

    router: CommaList[Literal["random", "shortest_path"]] = Field(
        ["shortest_path"], min_length=1, examples=["shortest_path"], description="or random, or both to compare them"
    )
    seed: int = Field(0, ge=0, lt=2**32, description="of the map and the first episode; the rest count on")
    episodes: int = Field(1, ge=1, le=1_000_000, description="for each router")
    trains: int = Field(6, description="trains on the map")
    size: int = Field(30, description="the map's side, in cells")
    cities: int = Field(3, description="the most cities")
    show: int = Field(10, ge=0, description="decisions to print from each router's first episode")
    out: UserPath | None = Field(None, examples=["FILE.gif"], description="gets the last router's first episode")
    width: int = Field(600, ge=100, le=4000, description="of the GIF, in pixels")
    fps: float = Field(10, ge=0.1, le=50, description="the GIF's frames a second")


def main(line: CommandLine[Options]) -> int:
    options = line.options()

    # These would slow --help down.
    import numpy as np

    from switchfl.baselines import random_policy, shortest_path_policy
    from switchfl.utils.build_env import build_standard_async_env

    from ..demo_episodes import play, summarise

    env = build_standard_async_env(options.size, options.size, options.cities, options.trains, seed=options.seed)
    print(f"A {options.size}x{options.size} map with {len(env.possible_agents)} switches and {options.trains} trains")
    policies = {"random": random_policy(np.random.default_rng(options.seed)), "shortest_path": shortest_path_policy}
    seeds, totals = range(options.seed, options.seed + options.episodes), {}
    for name in dict.fromkeys(options.router):
        totals[name] = 0
        print()
        for seed in seeds:
            switches, choices = play(env, policies[name], seed, options.show if seed == seeds[0] else 0)
            outcome = env.simulation.outcome()
            totals[name] += outcome.delivered
            summarise(f"{name} routing, seed {seed}:", outcome, switches, in_full=len(seeds) == 1)
            if seed == seeds[0]:
                filmed = (env.scenario, env.departures, choices)
    if len(totals) * len(seeds) > 1:
        print(f"\ntrains delivered in {len(seeds)} episode{'s' * (len(seeds) > 1)}:")
        for name, delivered in totals.items():
            print(f"  {name:<21} {delivered}/{options.trains * len(seeds)}")
    if options.out:
        from switchfl.recording import record_episode
        from switchfl.render import save_gif

        save_gif(record_episode(*filmed), options.out, options.width, options.fps)
        print(f"\nwrote {options.out}")
    return 0

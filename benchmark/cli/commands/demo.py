"""`switchfl demo`: plays a few episodes on a generated map, and prints decisions and a summary."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from ...errors import UserError

if TYPE_CHECKING:
    from switchfl import ASyncSwitchEnv
    from switchfl.baselines import Policy

_POLICIES = ("random", "shortest_path")
_SIDES = ("north", "east", "south", "west")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(message)


def _within(least: float, most: float, kind: type = int) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        if not least <= kind(text) <= most:
            raise argparse.ArgumentTypeError(f"it must be {least:,} to {most:,}, not {text}")
        return kind(text)

    return number


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="switchfl demo",
        description="Play episodes on a generated map, and print the switches' decisions and a summary.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("--policy", choices=(*_POLICIES, "compare"), default="shortest_path", help="compare plays both")
    add("--seed", type=_within(0, 2**32 - 1), default=0, help="of the map and the first episode; the rest count on")
    add("--episodes", type=_within(1, 1_000_000), default=1, help="episodes for each policy")
    add("--trains", type=int, default=6, help="trains on the map")
    add("--size", type=int, default=30, help="the map's side, in cells")
    add("--cities", type=int, default=3, help="the most cities")
    add("--show", type=_within(0, 10**9), default=10, help="decisions to print from each policy's first episode")
    add("--gif", type=Path, metavar="FILE", help="save the first episode (of shortest_path, with compare) as a GIF")
    add("--gif-width", type=_within(100, 4000), default=600, help="in pixels")
    add("--gif-fps", type=_within(0.1, 50, float), default=10, help="frames a second")
    return parser.parse_args(arguments)


def main(arguments: list[str]) -> int:
    options = _parse(arguments)

    import numpy as np

    from switchfl.baselines import random_policy, shortest_path_policy
    from switchfl.utils.build_env import build_standard_async_env

    env = build_standard_async_env(options.size, options.size, options.cities, options.trains, seed=options.seed)
    print(f"A {options.size}x{options.size} map with {len(env.possible_agents)} switches and {options.trains} trains")
    policies = {"random": random_policy(np.random.default_rng(options.seed)), "shortest_path": shortest_path_policy}
    seeds, totals = range(options.seed, options.seed + options.episodes), {}
    for name in _POLICIES if options.policy == "compare" else [options.policy]:
        totals[name] = 0
        print()
        for seed in seeds:
            switches, choices = _play(env, policies[name], seed, options.show if seed == seeds[0] else 0)
            outcome = env.simulation.outcome()
            totals[name] += outcome.delivered
            _summarise(f"{name} routing, seed {seed}:", outcome, switches, in_full=len(seeds) == 1)
            if seed == seeds[0]:
                filmed = (env.scenario, env.departures, choices)
    if len(totals) * len(seeds) > 1:
        print(f"\ntrains delivered in {len(seeds)} episode{'s' * (len(seeds) > 1)}:")
        for name, delivered in totals.items():
            print(f"  {name:<21} {delivered}/{options.trains * len(seeds)}")
    if options.gif:
        from switchfl.recording import record_episode
        from switchfl.render import save_gif

        save_gif(record_episode(*filmed), options.gif, options.gif_width, options.gif_fps)
        print(f"\nwrote {options.gif}")
    return 0


def _play(env: "ASyncSwitchEnv", policy: "Policy", seed: int, show: int) -> tuple[int, list[int]]:
    """Play one episode. Returns how many switches decided, and the choices as a router would give them."""
    from switchfl.engine.state import STOP

    env.reset(seed=seed)
    switches, choices, count = set(), [], 0
    while (train := env.active_train) is not None:
        switch = env.agent_selection
        mask = env.infos[switch]["action_mask"]
        action = policy(env, switch, train, mask)
        if count < show:
            print(_describe(env, action))
        elif count == show > 0:
            print("  ...")
        if mask[:-1].any():
            choices.append(STOP if action == len(mask) - 1 else action - env.first_action)
        switches.add(switch)
        count += 1
        env.step(action)
    return len(switches), choices


def _describe(env: "ASyncSwitchEnv", action: int) -> str:
    switch = env.switch(env.agent_selection)
    blocked = (1 - env.observe(switch.name)[2 : 2 + len(switch.ports)]).tolist()
    allowed = env.action_mask(switch.name).nonzero()[0].tolist()
    taken = "STOP"
    if action != switch.stop_action:
        taken = "route " + " -> ".join(_SIDES[side] for side in switch.routes[action])
    return (
        f"  t={env.tick:4}  {switch.name:<14} train {env.active_train}  "
        f"ports blocked {blocked!s:<12}  allowed {allowed!s:<9}  -> {taken}"
    )


def _summarise(title: str, outcome: Any, switches: int, in_full: bool) -> None:
    delivered = f"{outcome.delivered}/{outcome.trains}"
    if not in_full:
        print(
            f"{title:<32} delivered {delivered}  deadlocked {outcome.deadlocked}  "
            f"total delay {outcome.delay:5}  steps {outcome.ticks:4}  score {outcome.score:.3f}"
        )
        return
    print(title)
    for label, figure in {
        "trains delivered": delivered,
        "total delay": f"{outcome.delay} steps (negative = early)",
        "Flatland steps": outcome.ticks,
        "switch decisions": f"{outcome.decisions} by {switches} different switches",
        "unforced stops": outcome.unforced_stops,
        "trains deadlocked": outcome.deadlocked,
        "Flatland score": f"{outcome.score:.3f}",
    }.items():
        print(f"  {label:<21} {figure}")

"""Plays an episode of `switchfl demo` through the spec's env, and prints its decisions and its outcome."""

from typing import Any

from switchfl import ASyncSwitchEnv
from switchfl.baselines import Policy
from switchfl.engine.state import STOP
from switchfl.scenario.cells import SIDE_NAMES


def play(env: ASyncSwitchEnv, policy: Policy, seed: int, show: int) -> tuple[int, list[int]]:
    """Play one episode. Returns how many switches decided, and the choices as a router would give them."""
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


def _describe(env: ASyncSwitchEnv, action: int) -> str:
    switch = env.switch(env.agent_selection)
    blocked = (1 - env.observe(switch.name)[2 : 2 + len(switch.ports)]).tolist()
    allowed = env.action_mask(switch.name).nonzero()[0].tolist()
    taken = "STOP"
    if action != switch.stop_action:
        taken = "route " + " -> ".join(SIDE_NAMES[side] for side in switch.routes[action])
    return (
        f"  t={env.tick:4}  {switch.name:<14} train {env.active_train}  "
        f"ports blocked {blocked!s:<12}  allowed {allowed!s:<9}  -> {taken}"
    )


def summarise(title: str, outcome: Any, switches: int, in_full: bool) -> None:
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

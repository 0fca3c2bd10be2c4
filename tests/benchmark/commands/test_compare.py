import re
import shlex

from runs import refusal, run, switchfl

from switchfl_benchmark.results import open_result


def test_compare_names_the_episodes_that_differ_most(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    good, bad = run("good one"), run("it's; bad", "router=random")
    printed = switchfl("compare", good.folder, bad.folder, "episodes=2").out
    assert f"{100 * (good.result.summary.delivered - bad.result.summary.delivered):+.1f}" in printed
    commands = [shlex.split(command) for command in re.findall(r"switchfl replay .*", printed)]
    assert [open_result(command[2]).result for command in commands] == [good.result, bad.result] * 2
    gaps = [abs(a.delivered - b.delivered) for a, b in zip(good.result.episodes, bad.result.episodes, strict=True)]
    assert [gaps[int(command[3].removeprefix("episode="))] for command in commands[::2]] == sorted(gaps)[:-3:-1]
    assert "share no episode" in refusal("compare", good.folder, run("fresh", "fresh_seed=7").folder)
    assert "expected A B" in refusal("compare", good.folder)

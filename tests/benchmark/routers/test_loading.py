import pytest
from runs import OWN_ROUTERS, edited_json, figures, own, refusal, run, switchfl

from switchfl_benchmark.results import open_result
from switchfl_benchmark.routers.interface import OBSERVERS, named_observer, track_and_observer

ROUTER = "def route(observation, mask, wait=False):\n    return 2 if wait else int(mask.argmax())\n"


@pytest.fixture(scope="module")
def shortest_path(tmp_path_factory):
    return run(tmp_path_factory.mktemp("shortest_path"))


@pytest.mark.parametrize(
    ("options", "track", "observer"),
    [
        (["nearest"], "local", "distance"),
        (["nearest_jitted", "router.observer=distance"], "local", "distance"),
        (["Nearest"], "local", "distance"),
        (["NearestBatch"], "local", "distance"),
        (["NearestByBriefing"], "local", "distance"),
        (["NearestOneByOne"], "local", "distance"),
        (["nearest_global"], "global", "world"),
        (["NearestOwnObserver"], "own", "own (OwnObserver)"),
    ],
)
def test_every_form_of_router_plays_the_same_episodes(tmp_path, shortest_path, options, track, observer):
    stored = run(tmp_path, own(options[0]), *options[1:], "workers=1")
    assert figures(stored) == figures(shortest_path)
    assert stored.result.log_hash == shortest_path.result.log_hash
    assert (stored.result.router.track, stored.result.router.observer) == (track, observer)


def test_a_router_with_only_begin_gets_the_standard_observer(tmp_path):
    assert figures(run(tmp_path / "a", own("OnlyBegins"))) == figures(run(tmp_path / "b", own("first_open")))


def test_a_file_name_need_not_be_an_identifier(tmp_path):
    for name in ("2nd-try.py", "try.v3.py"):
        (tmp_path / name).write_text(ROUTER)
    assert run(tmp_path / "out", f"router={tmp_path / '2nd-try.py'}:route").result.summary.delivered > 0
    assert "rename the file" in refusal("run", f"router={tmp_path / 'try.v3.py'}:route")


def test_every_way_to_name_a_router(tmp_path, monkeypatch):
    (tmp_path / "mon routeur é").mkdir()
    (tmp_path / "mon routeur é" / "mine.py").write_text(ROUTER)
    (tmp_path / "mon routeur é" / "waits.yaml").write_text("_target_: mine.route\n_partial_: true\nwait: true")
    monkeypatch.chdir(tmp_path)
    by_file = run("a", "router=mon routeur é/mine.py:route")
    by_config = run("b", "router=mon routeur é/waits.yaml")
    assert (by_file.result.router.name, by_config.result.router.name) == ("mine.route", "waits")
    assert by_file.result.summary.delivered > by_config.result.summary.delivered == 0
    expected = [by_file.result.log_hash, by_config.result.log_hash]
    monkeypatch.chdir(tmp_path / "mon routeur é")
    by_module, by_target = run("c", "router=mine:route"), run("d", "router._target_=mine.route", "router.wait=true")
    assert [by_module.result.log_hash, by_target.result.log_hash] == expected
    assert by_target.result.router.name == "mine.route wait=true"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([own("neerest")], "no router in own_routers named 'neerest'; choose from"),
        ([own("first_open"), "router.patiense=1"], "named 'patiense'; choose from patience"),
        ([own("first_open"), "router.observer=tree"], "no observer 'tree'; choose from none, standard"),
        ([own("Faulty")], "missing 1 required positional argument: 'fault'"),
        ([own("STOP")], "which is no router"),
        ([own("NearestByBriefing"), "suite=networks"], "it knows only the classic map"),
        (["router=gone.py:route"], "gone.py: there is no such file"),
        (["router=gone.route"], "No module named 'gone'"),
        (["router._target_=route"], "names no module"),
        (["router=hold", "router.speed=1"], "takes no settings"),
    ],
)
def test_a_router_that_cannot_run_gets_one_line(tmp_path, options, cause):
    assert cause in refusal("run", f"out={tmp_path / 'out'}", *options)
    assert not (tmp_path / "out").exists()


def test_a_function_without_a_mask_is_told_so(tmp_path):
    (tmp_path / "maskless.py").write_text("def route(observation):\n    return 0\n")
    assert "an observation and a mask" in refusal("run", f"router={tmp_path / 'maskless.py'}:route")


def test_a_broken_file_is_named_with_its_line(tmp_path):
    (tmp_path / "broken.py").write_text("import math\nmath.sqrt(-1)\n")
    assert "(broken.py, line 2)" in refusal("run", f"router={tmp_path / 'broken.py'}:route")
    (tmp_path / "random.py").write_text(ROUTER)
    assert "rename the file" in refusal("run", f"router={tmp_path / 'random.py'}:route")


@pytest.mark.parametrize("name", OBSERVERS)
@pytest.mark.parametrize("member", ["function", "hook", "memory", "prepare", "size"])
def test_a_shipped_observer_with_any_member_replaced_is_not_local(name, member):
    observer = named_observer(name)
    assert track_and_observer(observer) == ("local", name)
    setattr(observer, member, None)
    assert track_and_observer(observer)[0] == "own"


def test_an_observer_is_named_as_a_router_is_and_older_results_join_its_track(tmp_path, shortest_path):
    stored = run(tmp_path, own("nearest"), f"router.observer={OWN_ROUTERS}:OwnObserver", "workers=1")
    assert figures(stored) == figures(shortest_path)
    with edited_json(tmp_path / "result.json") as result:
        assert result["router"]["track"] == "own"
        result["router"]["track"] = "global"
    assert open_result(tmp_path).result.router.track == "own"
    assert switchfl("verify", tmp_path).code == 0

import numpy as np
import pytest
import railways
from runs import OWN_ROUTERS, own, run

from switchfl.engine.network import network_of
from switchfl_benchmark.routers.interface import Briefing
from switchfl_benchmark.routers.loading import LoadedRouter
from switchfl_benchmark.runner.episodes import play
from switchfl_benchmark.suites import load_suite


def log_hash(folder, name, *options):
    return run(folder, own(name), "workers=1", *options).result.log_hash


def test_a_briefing_has_one_stream():
    briefing = Briefing("demo", network_of(railways.classic()[0]), "automatic", 7)
    assert [briefing.rng.random() for _ in range(3)] == np.random.default_rng(7).random(3).tolist()


def test_each_row_draws_from_its_episodes_stream(tmp_path):
    batched = {log_hash(tmp_path / str(size), "SamplesRows", f"router.batch_size={size}") for size in (1, 3, 25)}
    assert batched == {log_hash(tmp_path / "single", "Samples")}


@pytest.mark.parametrize("source", ["global", "briefing", "attribute"])
def test_rows_that_share_a_generator_give_the_same_result_for_any_batch_size(tmp_path, source):
    one, many = (
        log_hash(tmp_path / str(size), "SamplesFromOne", f"router.batch_size={size}", f"router.source={source}")
        for size in (1, 25)
    )
    assert one == many


def test_rows_with_their_own_streams_stay_in_one_batch():
    suite, router = load_suite("classic"), LoadedRouter({"_target_": f"{OWN_ROUTERS}:SamplesRows", "batch_size": 25})
    episodes = list(zip(suite.freeze().manifest.episodes, railways.classic(), strict=True))
    assert [played.record.failure for played in play(router, episodes, "automatic", 0)] == [None] * 10

import pytest
from runs import refusal, run

ROUTERS = """
import numba
from switchfl import Hold

def route(world, mask):
    return 2 if world.tick % 3 == 0 else 0 if mask[0] else 1

jitted = numba.njit(route)

class Holds:
    hold = Hold(8, 5)
    def __call__(self, world, mask):
        return route(world, mask)

def own_meaning(world, mask, hold=0.0):
    assert hold == 0.5
    return route(world, mask)
"""


@pytest.fixture
def played(tmp_path):
    (tmp_path / "holding_routers.py").write_text(ROUTERS)

    def log_hash(name, *options):
        out = tmp_path / f"run{len(list(tmp_path.iterdir()))}"
        return run(out, f"router={tmp_path}/holding_routers.py:{name}", *options, "workers=1").result.log_hash

    return log_hash


def test_any_router_takes_a_hold_as_a_setting_or_an_attribute(played):
    held, plain = played("route", "router.hold=[8,5]"), played("route")
    assert played("jitted", "router.hold=[8,5]") == played("Holds") == held != plain
    assert played("Holds", "router.hold=1") == played("own_meaning", "router.hold=0.5") == plain


def test_a_wrong_hold_is_refused():
    assert "router.hold must be" in refusal("run", "router=lookahead", "router.hold=0")

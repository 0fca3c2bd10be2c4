"""Flatland's generated maps."""

import operator
import secrets
import warnings
from collections.abc import Mapping

import numpy as np

from ..scenario import ScenarioError, check_map_size, check_size
from . import flatland_compat as flatland


def build_rail_env(
    height: int,
    width: int,
    max_num_cities: int,
    num_trains: int,
    *,
    seed: int | None = 0,
    max_rails_between_cities: int = 1,
    max_rail_pairs_in_city: int = 1,
    grid_mode: bool = True,
    p_level_free: float = 0.0,
    speed_ratio_map: Mapping[float, float] | None = None,
    line_length: int = 2,
    malfunction_generator: flatland.ParamMalfunctionGen | None = None,
) -> flatland.RailEnv:
    """A stock `RailEnv`, not yet reset, that keeps the map of `seed` through every reset. None picks a map.

    As in Flatland, the map has fewer than `max_num_cities` cities if that many do not fit.
    """
    check_map_size(height, width)
    check_size(num_trains)
    if max_num_cities < 2:
        raise ScenarioError(f"trains run between cities, so at least 2 cities are needed, not {max_num_cities}")
    if max_rails_between_cities < 1:
        raise ScenarioError(f"max_rails_between_cities must be at least 1, not {max_rails_between_cities}")
    if line_length < 2:
        raise ScenarioError(f"line_length counts the start and the target, so it must be at least 2, not {line_length}")
    seed = secrets.randbits(32) if seed is None else operator.index(seed)
    rng = np.random.RandomState(seed)
    generator = flatland.SparseRailGen(
        max_num_cities, grid_mode, max_rails_between_cities, max_rail_pairs_in_city, p_level_free=p_level_free
    )
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", message=".*(Could not set all required cities|Changing to Grid mode)")
            # The generator ignores its own `seed` argument, so the map is made once, here.
            rail, extras = generator.generate(width, height, num_trains, 0, rng)
    except ValueError as error:
        raise ScenarioError(f"a {width}x{height} map is too small for {max_num_cities} cities ({error})") from None
    with flatland.global_random_state_kept():
        return flatland.RailEnv(
            width,
            height,
            rail_generator=flatland.rail_from_grid_transition_map(rail, extras),
            line_generator=flatland.sparse_line_generator(speed_ratio_map, line_length=line_length),
            number_of_agents=num_trains,
            obs_builder_object=flatland.DummyObservationBuilder(),
            malfunction_generator=malfunction_generator,
            random_seed=seed,
        )

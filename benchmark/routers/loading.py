"""From a Hydra config to a router that is ready to play."""

import dataclasses
import functools
import inspect
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hydra.utils import instantiate

from switchfl.compiled import is_jitted
from switchfl.compiled_router import CompiledRouter
from switchfl.observer import CompiledObserver
from switchfl.simulation.holding import NO_HOLD, Hold, as_hold

from ..documents import user_path, with_texts
from ..errors import UserError, no_such
from ..own_code import is_own, locate, own_sources
from .interface import (
    Briefing,
    named_observer,
    observer_of,
    sees_graph,
    takes_batches,
)
from .policies import DEFAULT_BUILDER, builder_factory, is_policy

DEFAULT_BATCH_SIZE = 25


class LoadedRouter:
    """`config` holds `_target_`, which is `module.name` or `path/to/file.py:name`, and the settings.

    With `working_folder`, the process moves there. The config's paths still mean what they meant before.
    """

    def __init__(self, config: Mapping[str, Any], working_folder: Path | None = None) -> None:
        self.target_name = str(config.get("_target_", ""))
        # A function needs no `_partial_` here, but Hydra's users will write it.
        self._settings = {key: value for key, value in config.items() if key not in ("_target_", "_partial_")}
        modules_before = set(sys.modules)
        self._target, module = locate(self.target_name)
        self.given_settings, self.named_files = self._settings, _named_files(self._settings)
        self._make_builder = builder_factory(self._settings["obs_builder"]) if self._is_ours("obs_builder") else None
        if working_folder:
            self._settings = with_texts(self._settings, lambda text: _absolute(text) or text)
            os.chdir(working_folder)
        self._is_factory = _makes_routers(self._target, self._settings)
        self._hold = self._hold_setting()
        self.router, self.was_remade = self._make(), False
        router = self.router
        self.is_policy = is_policy(router)
        self._check_kind()
        self.observer = self._observer()
        self.builder = self.builder_of(router) if self.is_policy else None
        self.sees_graph = sees_graph(router)
        modules = {*set(sys.modules) - modules_before, type(self.observer).__module__, type(self.builder).__module__}
        self.sources = own_sources(module, *filter(_is_own_module, modules))
        batch_size = getattr(router, "batch_size", DEFAULT_BATCH_SIZE) if takes_batches(router) else 1
        self.batch_size = 1 if self.is_policy else max(int(batch_size), 1)

    @property
    def _chooses_observer(self) -> bool:
        """Whether the setting `observer` is for the runner. A factory gets it, and a `CompiledRouter` has its own."""
        return "observer" in self._settings and not (self._is_factory or isinstance(self._target, CompiledRouter))

    def _is_ours(self, setting: str) -> bool:
        """Whether the setting is given and is for the runner, as the target has no argument of that name."""
        return setting in self._settings and not (callable(self._target) and setting in _arguments(self._target))

    def _check_kind(self) -> None:
        if self._make_builder and not self.is_policy:
            raise UserError("obs_builder is a setting of Flatland policies; a router has an observer")
        if self.is_policy and (self._hold or self._chooses_observer):
            raise UserError("a Flatland policy drives the trains itself, so it takes neither hold nor observer")

    def _observer(self) -> CompiledObserver | None:
        if self.is_policy:
            return None
        return named_observer(self._settings["observer"]) if self._chooses_observer else observer_of(self.router)

    def builder_of(self, policy: Any) -> Any:
        """The observation builder for one episode of a Flatland policy."""
        own = getattr(policy, "obs_builder", None) or getattr(self.router, "obs_builder", None)
        return (self._make_builder or builder_factory(own or DEFAULT_BUILDER))()

    def _hold_setting(self) -> Hold | None:
        if not self._is_ours("hold"):
            return None
        try:
            return as_hold(self._settings["hold"])
        except ValueError as error:
            raise UserError(f"router.{error}") from None

    def hold_of(self, player: Any) -> Hold:
        """How long a STOP lasts for what `for_episodes` gave."""
        holds = (getattr(player, "hold", None), getattr(self.router, "hold", None))
        return self._hold or next((hold for hold in holds if isinstance(hold, Hold) and hold != NO_HOLD), NO_HOLD)

    def check_suite(self, suite: Any) -> None:
        if hasattr(self.router, "check_suite"):
            self.router.check_suite(suite)

    def compiled(self) -> CompiledRouter | None:
        """The router as the engine takes it, if it is compiled."""
        return router if isinstance(router := self._with_hold(self.router), CompiledRouter) else None

    def _with_hold(self, router: Any) -> Any:
        if is_jitted(router):
            return CompiledRouter(router, self.observer, uses_np_random=True, hold=self.hold_of(router))
        return dataclasses.replace(router, hold=self.hold_of(router)) if isinstance(router, CompiledRouter) else router

    def for_episodes(self, briefings: list[Briefing]) -> Any:
        """The router that plays these episodes: a `CompiledRouter`, a callable, a batch router or a policy."""
        router = self.router
        if hasattr(router, "begin"):
            for briefing in briefings:
                player = router.begin(briefing)
            router = router if player is None else player
        elif not (isinstance(router, CompiledRouter) or is_jitted(router)):
            router = self.router = self._make()
            self.was_remade = True
        return self._with_hold(router)

    def _make(self) -> Any:
        target, settings = self._target, dict(self._settings)
        if self._chooses_observer:
            del settings["observer"]
        if self._hold:
            del settings["hold"]
        if self._make_builder:
            del settings["obs_builder"]
        _check_settings(target, settings, self._is_factory)
        if any("_target_" in repr(value) for value in settings.values()):
            settings = instantiate(settings, _convert_="all")
        router = target(**settings) if self._is_factory else target
        if settings and not self._is_factory:
            router = functools.update_wrapper(functools.partial(target, **settings), target)
        plays = isinstance(router, CompiledRouter) or callable(router) or takes_batches(router) or is_policy(router)
        if not (plays or hasattr(router, "begin")):
            raise UserError(f"{self.target_name} gives a {type(router).__name__}, which is no router")
        return router


def _is_own_module(name: str) -> bool:
    module = sys.modules.get(name)
    return inspect.ismodule(module) and is_own(vars(module).get("__file__") or "")


def _absolute(text: str) -> str | None:
    """The path that a setting names, if it names one."""
    path = user_path(text).absolute()
    return str(path) if text and os.path.exists(path) else None  # noqa: PTH110  # pathlib raises on long text


def _named_files(settings: dict[str, Any]) -> list[Path]:
    texts: list[str] = []
    with_texts(settings, texts.append)
    return [path for path in map(Path, filter(None, map(_absolute, texts))) if path.is_file()]


def _arguments(target: Any) -> list[str]:
    return list(inspect.signature(target).parameters)


def _makes_routers(target: Any, settings: Mapping[str, Any]) -> bool:
    """A function that still needs two arguments beyond its settings is the router itself."""
    if not inspect.isfunction(target):
        return inspect.isclass(target) or inspect.ismethod(target)
    parameters = inspect.signature(target).parameters.values()
    positional = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    needed = [p.name for p in positional if p.default is p.empty and p.name not in settings]
    if len(needed) == 1:
        raise UserError(
            f"a router needs two arguments, an observation and a mask, but this function needs only {needed[0]!r}; "
            f"if it makes a router, add router.{needed[0]}=..."
        )
    return not needed


def _check_settings(target: Any, settings: Mapping[str, Any], is_factory: bool) -> None:
    if not settings:
        return
    takes_settings = is_factory or inspect.isfunction(target)
    parameters = list(inspect.signature(target).parameters.values())[0 if is_factory else 2 :] if takes_settings else []
    known = [parameter.name for parameter in parameters]
    if (unknown := settings.keys() - set(known)) and not any(p.kind == p.VAR_KEYWORD for p in parameters):
        if not known:
            raise UserError(f"this router takes no settings, but was given {min(unknown)!r}")
        raise no_such("setting of this router named", min(unknown), known)

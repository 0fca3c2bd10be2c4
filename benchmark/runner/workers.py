"""Worker processes that hold the router, so that one that hangs or crashes can be replaced.

No library's pool will do: concurrent.futures and loky give up every job when one worker dies and cannot end a single
one, and pebble sets no time limit on a worker's start, hands back nothing from it, and lets workers outlive a kill.
"""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, NamedTuple, Self

from ..errors import UserError
from ..own_code import file_digest, joint_digest
from ..results.schema import EpisodeRecord, RouterFacts
from ..routers.loading import LoadedRouter
from ..suites import AnySuite, FrozenSuite
from ..suites.frozen import EpisodeKey
from .episodes import Played, describe, play
from .inputs import FileRead, FileWatcher, Inputs
from .randomness import seed_process
from .router_facts import router_facts
from .under_way import UnderWay
from .warm_up import warm_up_engine, warm_up_router

LOADING_SECONDS = 600
_SECONDS_BETWEEN_REPORTS = 0.25
# A forked worker starts in milliseconds, with the engine loaded. Only Linux forks safely.
_CONTEXT: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")


@dataclass(frozen=True)
class RunSpec:
    """All that a worker needs. Jobs are lists of positions in `episodes`."""

    router_name: str
    router_config: dict[str, Any]
    suite: AnySuite
    frozen: FrozenSuite
    episodes: list[EpisodeKey]
    seed: int
    timeout: float
    working_folder: Path | None = None


class RouterInfo(NamedTuple):
    """What a worker says once it has loaded the router. `digest` covers its code and the files read so far."""

    facts: RouterFacts
    digest: str
    batch_size: int
    reads: list[FileRead]


class _Worker:
    def __init__(self, spec: RunSpec) -> None:
        self.pipe, their_end = _CONTEXT.Pipe()
        self.share = _CONTEXT.RawValue("d")  # of its job's ticks that it has played
        self.process = _CONTEXT.Process(target=_serve, args=(their_end, spec, self.share))
        self.process.start()
        their_end.close()
        self.job: list[int] | None = None  # None while it loads the router, and empty while it is idle
        self.deadline = time.monotonic() + LOADING_SECONDS + spec.timeout

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()

    def answer(self, limit: float) -> Any:
        """Its message, or as a string why there is none."""
        try:
            return self.pipe.recv() if self.pipe.poll() else f"the router hung past the limit of {limit:g} s"
        except (EOFError, OSError):
            self.process.join(1)
            return f"the router's process died with exit code {self.process.exitcode}"


class Workers:
    """Entering starts one worker, and gives its `router_info`. `inputs` has the files that the routers have read."""

    def __init__(self, spec: RunSpec) -> None:
        self._spec = spec
        self._workers: list[_Worker] = []
        self.inputs = Inputs(time.time_ns())

    def __enter__(self) -> Self:
        warm_up_engine()
        self._workers.append(first := _Worker(self._spec))
        try:
            first.pipe.poll(first.deadline - time.monotonic())
            self.router_info = self._await_router_info(first)
        except BaseException:
            first.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._workers:
            worker.stop()

    def play(
        self, jobs: Sequence[list[int]], count: int, report: Callable[[list[float]], None] = lambda _: None
    ) -> Iterator[tuple[int, Played]]:
        """Each episode's position and outcome, as they finish. A batch that fails is played again one by one.

        While none finishes, `report` is told for each episode under way the share of its job's ticks that is played.
        """
        queue, workers = deque(jobs), self._workers
        while queue or any(worker.job for worker in workers):
            for worker in workers:
                if worker.job == [] and queue:
                    worker.job, worker.deadline = queue.popleft(), time.monotonic() + self._spec.timeout
                    worker.share.value = 0
                    worker.pipe.send(worker.job)
            workers += [_Worker(self._spec) for _ in range(min(count - len(workers), len(queue)))]
            busy = [worker for worker in workers if worker.job != []]
            time_left = min(each.deadline for each in busy) - time.monotonic()
            if not (ready := wait([each.pipe for each in busy], min(time_left, _SECONDS_BETWEEN_REPORTS))):
                report([each.share.value for each in busy for _ in each.job or ()])
            for worker in [each for each in busy if each.pipe in ready or each.deadline <= time.monotonic()]:
                if worker.job is None:
                    self._await_router_info(worker)
                    continue
                job, played = worker.job, self._collect(worker, worker.job)
                if len(job) > 1 and played[0].record.failure:
                    queue.extendleft([number] for number in job)
                else:
                    yield from zip(job, played, strict=True)

    def _await_router_info(self, worker: _Worker) -> RouterInfo:
        answer, worker.job = worker.answer(LOADING_SECONDS + self._spec.timeout), []
        if not isinstance(answer, RouterInfo):
            raise UserError(f"{self._spec.router_name} cannot run: {answer}")
        self.inputs.add(answer.reads)
        return answer

    def _collect(self, worker: _Worker, job: list[int]) -> list[Played]:
        answer, worker.job = worker.answer(self._spec.timeout), []
        if isinstance(answer, UserError):
            raise answer
        if not isinstance(answer, str):
            played, reads = answer
            self.inputs.add(reads)
            return played
        worker.stop()
        self._workers.remove(worker)
        keys, frozen = [self._spec.episodes[number] for number in job], self._spec.frozen
        return [Played(EpisodeRecord.failed(key, len(frozen.scenario(key).trains), answer), b"") for key in keys]


def _serve(pipe: Connection, spec: RunSpec, share: Any) -> None:
    _leave_signals_to_parent()
    under_way = UnderWay()
    threading.Thread(target=_attend_parent, args=(under_way, share), daemon=True).start()
    # One thread each: the workers fill the cores, and sums come out the same for any number of them.
    os.environ["OMP_NUM_THREADS"] = "1"
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
    try:
        seed_process(spec.seed % 2**32)  # so that every worker makes the same router
        watcher = FileWatcher()
        router = LoadedRouter(spec.router_config, spec.working_folder)
        router.check_suite(spec.suite)
        warm_up_engine()
        warm_up_router(router)
        pipe.send(_router_info(router, spec.router_name, watcher))
    except BaseException as error:
        pipe.send(describe(error))
        return
    while job := pipe.recv():
        try:
            # The last job's scenarios live until here, so a map that comes again keeps its distance tables.
            episodes = [(spec.episodes[n], spec.frozen.scenario(spec.episodes[n])) for n in job]
            played = play(router, episodes, spec.frozen.manifest.departures, spec.seed, under_way)
            under_way.clear()
        except UserError as error:
            pipe.send(error)
            return
        sys.stdout.flush()  # a router's prints, which a killed worker would lose
        for path in router.named_files if router.was_remade else ():
            watcher.note(path)  # it may have been read again, and not through Python
        pipe.send((played, watcher.take()))


def _router_info(router: LoadedRouter, name: str, watcher: FileWatcher) -> RouterInfo:
    for source in router.sources:
        watcher.note(source)
    reads = watcher.take()
    with watcher.paused():  # a named file may be the router's own log, which is bound to change
        digest = joint_digest([*(read.digest for read in reads), *map(file_digest, router.named_files)])
    return RouterInfo(router_facts(router, name), digest, router.batch_size, reads)


def _leave_signals_to_parent() -> None:
    """A fork inherits handlers such as submitit's, which would requeue the job once for each worker."""
    for number in signal.valid_signals():
        if callable(signal.getsignal(number)):
            signal.signal(number, lambda *_: None)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears Ctrl-C, and stops us


def _attend_parent(under_way: UnderWay, share: Any) -> None:
    """Tell the parent how far the job has come, and die with it."""
    while not wait([_CONTEXT.parent_process().sentinel], _SECONDS_BETWEEN_REPORTS):
        share.value = under_way.share()
    os._exit(1)

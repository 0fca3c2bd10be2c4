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
from collections.abc import Iterator, Sequence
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
from .inputs import Inputs, Reading, Watch
from .randomness import seed_process
from .router_facts import router_facts
from .warm_up import warm_up_engine, warm_up_router

LOADING_SECONDS = 600
# A forked worker starts in milliseconds, with the engine loaded. Only Linux forks safely.
_CONTEXT: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")


@dataclass(frozen=True)
class Assignment:
    """All that a worker needs. Jobs are lists of positions in `episodes`."""

    router_name: str
    router_config: dict[str, Any]
    suite: AnySuite
    frozen: FrozenSuite
    episodes: list[EpisodeKey]
    seed: int
    timeout: float
    working_folder: Path | None = None


class Introduction(NamedTuple):
    """What a worker says once it has loaded the router. `digest` covers its code and the files read so far."""

    facts: RouterFacts
    digest: str
    batch_size: int
    readings: list[Reading]


class _Worker:
    def __init__(self, assignment: Assignment) -> None:
        self.pipe, their_end = _CONTEXT.Pipe()
        self.process = _CONTEXT.Process(target=_serve, args=(their_end, assignment))
        self.process.start()
        their_end.close()
        self.job: list[int] | None = None  # None while it loads the router, and empty while it is idle
        self.deadline = time.monotonic() + LOADING_SECONDS + assignment.timeout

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
    """Entering starts one worker, and gives its `introduction`. `inputs` has the files that the routers have read."""

    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self._workers: list[_Worker] = []
        self.inputs = Inputs(time.time_ns())

    def __enter__(self) -> Self:
        warm_up_engine()
        self._workers.append(first := _Worker(self._assignment))
        try:
            first.pipe.poll(first.deadline - time.monotonic())
            self.introduction = self._introduced(first)
        except BaseException:
            first.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._workers:
            worker.stop()

    def play(self, jobs: Sequence[list[int]], count: int) -> Iterator[tuple[int, Played]]:
        """Each episode's position and outcome, as they finish. A batch that fails is played again one by one."""
        queue, workers = deque(jobs), self._workers
        while queue or any(worker.job for worker in workers):
            for worker in workers:
                if worker.job == [] and queue:
                    worker.job, worker.deadline = queue.popleft(), time.monotonic() + self._assignment.timeout
                    worker.pipe.send(worker.job)
            workers += [_Worker(self._assignment) for _ in range(min(count - len(workers), len(queue)))]
            busy = [worker for worker in workers if worker.job != []]
            ready = wait([each.pipe for each in busy], min(each.deadline for each in busy) - time.monotonic())
            for worker in [each for each in busy if each.pipe in ready or each.deadline <= time.monotonic()]:
                if worker.job is None:
                    self._introduced(worker)
                    continue
                job, played = worker.job, self._collect(worker, worker.job)
                if len(job) > 1 and played[0].record.failure:
                    queue.extendleft([number] for number in job)
                else:
                    yield from zip(job, played, strict=True)

    def _introduced(self, worker: _Worker) -> Introduction:
        answer, worker.job = worker.answer(LOADING_SECONDS + self._assignment.timeout), []
        if not isinstance(answer, Introduction):
            raise UserError(f"{self._assignment.router_name} cannot run: {answer}")
        self.inputs.add(answer.readings)
        return answer

    def _collect(self, worker: _Worker, job: list[int]) -> list[Played]:
        answer, worker.job = worker.answer(self._assignment.timeout), []
        if isinstance(answer, UserError):
            raise answer
        if not isinstance(answer, str):
            played, readings = answer
            self.inputs.add(readings)
            return played
        worker.stop()
        self._workers.remove(worker)
        keys, frozen = [self._assignment.episodes[number] for number in job], self._assignment.frozen
        return [Played(EpisodeRecord.failed(key, len(frozen.scenario(key).trains), answer), b"") for key in keys]


def _serve(pipe: Connection, assignment: Assignment) -> None:
    _leave_signals_to_parent()
    threading.Thread(target=_die_with_parent, daemon=True).start()
    # One thread each: the workers fill the cores, and sums come out the same for any number of them.
    os.environ["OMP_NUM_THREADS"] = "1"
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
    try:
        seed_process(assignment.seed % 2**32)  # so that every worker makes the same router
        watch = Watch()
        router = LoadedRouter(assignment.router_config, assignment.working_folder)
        router.check_suite(assignment.suite)
        warm_up_engine()
        warm_up_router(router)
        pipe.send(_introduction(router, assignment.router_name, watch))
    except BaseException as error:
        pipe.send(describe(error))
        return
    while job := pipe.recv():
        try:
            # The last job's scenarios live until here, so a map that comes again keeps its distance tables.
            episodes = [(assignment.episodes[n], assignment.frozen.scenario(assignment.episodes[n])) for n in job]
            played = play(router, episodes, assignment.frozen.manifest.departures, assignment.seed)
        except UserError as error:
            pipe.send(error)
            return
        sys.stdout.flush()  # a router's prints, which a killed worker would lose
        for path in router.named_files if router.was_remade else ():
            watch.note(path)  # it may have been read again, and not through Python
        pipe.send((played, watch.take()))


def _introduction(router: LoadedRouter, name: str, watch: Watch) -> Introduction:
    for source in router.sources:
        watch.note(source)
    readings = watch.take()
    with watch.paused():  # a named file may be the router's own log, which is bound to change
        digest = joint_digest([*(reading.digest for reading in readings), *map(file_digest, router.named_files)])
    return Introduction(router_facts(router, name), digest, router.batch_size, readings)


def _leave_signals_to_parent() -> None:
    """A fork inherits handlers such as submitit's, which would requeue the job once for each worker."""
    for number in signal.valid_signals():
        if callable(signal.getsignal(number)):
            signal.signal(number, lambda *_: None)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears Ctrl-C, and stops us


def _die_with_parent() -> None:
    wait([_CONTEXT.parent_process().sentinel])
    os._exit(1)

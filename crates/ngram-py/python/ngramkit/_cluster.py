"""Running calls on the workers of a Dask client. Dask schedules and retries them."""

import queue
import sys
import time
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from . import _native

# Dask starts to spill, pause and restart a worker from 60% of its limit on.
MEMORY_SHARE = 0.5
# How often progress is written where a line cannot be redrawn, as in a job's log.
LOG_SECONDS = 60.0
REDRAW_SECONDS = 0.1


def run_task(folder: Path, stage: int, number: int) -> None:
    _native._run_task(folder, stage, number)


def check_worker(folder: Path) -> None:
    _native._check_worker(folder)


class Workers:
    """The workers of a client, which all have this version of ngramkit."""

    def __init__(self, client: Any, shows_progress: bool) -> None:
        if not hasattr(client, "wait_for_workers") or client.asynchronous:
            raise TypeError(
                "client= takes a synchronous dask.distributed.Client, "
                f"not {type(client).__name__}"
            )
        self.client = client
        self.shows_progress = shows_progress

        # Nested, so that it is pickled whole and runs even where ngramkit is missing.
        def describe(dask_worker: Any) -> tuple[str | None, int, int]:
            from distributed.system import MEMORY_LIMIT

            try:
                from ngramkit import __version__ as version
            except ImportError:
                return None, 0, 0
            memory = dask_worker.memory_manager.memory_limit or MEMORY_LIMIT
            return version, dask_worker.state.nthreads, memory

        found: dict[str, tuple[str | None, int, int]] = {}
        while not found:
            client.wait_for_workers(1)
            found = self.on_each(describe)
        for address, (version, _, _) in found.items():
            if version != _native.__version__:
                has = f"ngramkit {version}" if version else "no ngramkit"
                raise ValueError(
                    f"the worker at {address} has {has}, but the driver has version "
                    f"{_native.__version__}: install the same on all"
                )
        self.threads = sum(threads for _, threads, _ in found.values())
        least = min(memory // threads for _, threads, memory in found.values())
        self.task_memory = int(least * MEMORY_SHARE)

    def on_each(
        self, function: Callable[..., Any], *arguments: object
    ) -> dict[str, Any]:
        """Call `function` on every worker that is still there. Results are by address."""
        from distributed.comm import CommClosedError

        results = self.client.run(function, *arguments, on_error="return")
        for address, result in list(results.items()):
            if isinstance(result, CommClosedError):
                del results[address]
            elif isinstance(result, BaseException):
                raise result
        return dict(results)

    def check_build(self, folder: Path) -> None:
        self.on_each(check_worker, folder)

    def start_stage(
        self,
        folder: Path,
        name: str,
        label: str,
        tasks: Sequence[tuple[int, int]],
        finished: int,
    ) -> "Running":
        calls = [(folder, stage, number) for stage, number in tasks]
        return Running(self, run_task, calls, name, label, finished)


class Running:
    """Calls of one function that have been handed to the workers."""

    def __init__(
        self,
        workers: Workers,
        function: Callable[..., Any],
        calls: Sequence[tuple[object, ...]],
        name: str,
        label: str,
        finished: int = 0,
        collect: Callable[[Any], None] | None = None,
    ) -> None:
        """`collect` gets what each call returns, unless its worker has died."""
        self.collect = collect
        self.progress = Progress(label, finished, len(calls), workers.shows_progress)
        self.ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.client = workers.client
        self.unfinished: set[Any] = set()
        if calls:
            # Dask starts equal tasks in the order of their keys, and reuses known keys.
            prefix = f"ngramkit-{name}-{uuid.uuid4().hex}"
            keys = [(prefix, index) for index in range(len(calls))]
            futures = self.client.map(function, *zip(*calls), key=keys, pure=False)
            self.unfinished = set(futures)
            for future in futures:
                future.add_done_callback(self.ended.put)

    def wait(self, seconds: float) -> bool:
        """Whether all have succeeded, after at most `seconds`. Raises what one raised."""
        if self.unfinished:
            try:
                future = self.ended.get(timeout=seconds)
            except queue.Empty:
                self.progress.write_if_due()
                return False
            # The call's work is in its files. Fetching its result would have to wait
            # if its worker has died since, and so made it "lost".
            if future.status not in ("finished", "lost"):
                future.result()
            elif future.status == "finished" and self.collect is not None:
                self.collect(future.result())
            self.unfinished.remove(future)
            # Dask would compute a result that is still wanted again if its worker died.
            future.release()
            self.progress.advance()
        return not self.unfinished

    def close(self) -> None:
        """Cancel the calls that have not begun."""
        self.progress.close()
        if self.unfinished and self.client.status == "running":
            self.client.cancel(list(self.unfinished))


class Progress:
    """A line on standard error that counts finished tasks."""

    def __init__(self, label: str, finished: int, left: int, is_shown: bool) -> None:
        self.label = label
        self.finished = finished
        self.total = finished + left
        self.stream = sys.stderr if is_shown else None
        self.redraws = self.stream is not None and (
            self.stream.isatty() or "ipykernel" in sys.modules
        )
        self.started = self.written = time.monotonic()
        if self.redraws:
            self.write(is_last=False)

    def advance(self) -> None:
        self.finished += 1
        self.write_if_due()

    def write_if_due(self) -> None:
        interval = REDRAW_SECONDS if self.redraws else LOG_SECONDS
        if time.monotonic() - self.written >= interval:
            self.write(is_last=False)

    def close(self) -> None:
        self.write(is_last=True)

    def write(self, is_last: bool) -> None:
        if self.stream is None:
            return
        self.written = time.monotonic()
        seconds = self.written - self.started
        line = f"{self.label}: {self.finished} of {self.total} tasks, {seconds:.1f} s"
        start = "\r" if self.redraws else ""
        end = "" if self.redraws and not is_last else "\n"
        print(start + line, end=end, file=self.stream, flush=True)

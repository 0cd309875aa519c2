"""Worker processes on this machine."""

import multiprocessing
import multiprocessing.forkserver
import os
import signal
import threading
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from rl_lightning.studies.folder import Run

_WORK = "rl_lightning.studies.work"


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class LocalWorkers:
    """One process per slot, kept from run to run. If one dies, only its own run is lost.

    They are forked from a server that has imported torch once and done nothing else.
    """

    def __init__(self, jobs: int | None) -> None:
        self.jobs = jobs
        # Idle OpenMP threads spin for long, which starves other runs if threads outnumber cores.
        os.environ.setdefault("GOMP_SPINCOUNT", "10000")
        forks = "forkserver" in multiprocessing.get_all_start_methods()
        self._context: Any = multiprocessing.get_context("forkserver" if forks else "spawn")
        if forks:
            self._context.set_forkserver_preload([_WORK])
            multiprocessing.forkserver.ensure_running()  # it imports while the caller goes on
        self._pools: dict[int, ProcessPoolExecutor] = {}

    def has_room(self, threads: list[int]) -> bool:
        return len(threads) <= self.jobs if self.jobs else sum(threads) <= core_count()

    def call(self, slot: int, function: str, *arguments: Any) -> Future[Any]:
        """A function of `work.py`."""
        if slot not in self._pools:
            self._pools[slot] = ProcessPoolExecutor(1, self._context, _become_worker, (slot,))
        try:
            return self._pools[slot].submit(_call, function, *arguments)
        except BrokenProcessPool:
            self._pools.pop(slot).shutdown()
            return self.call(slot, function, *arguments)

    def start(self, slot: int, run: Run, request: dict[str, Any]) -> Future[Any]:
        return self.call(slot, "run", request, run.folder.path, run.log)

    def finish(self, run: Run, future: Future[Any]) -> str | None:
        """The cause, if the run failed."""
        try:
            cause: str | None = future.result()
        except BrokenProcessPool:
            return "Its process died: it crashed, was killed, or ran out of memory."
        except SystemExit as stop:
            return f"It exited with status {stop.code}."
        return cause

    def close(self) -> None:
        """A run that is in progress saves first."""
        for pool in self._pools.values():
            for process in list(pool._processes.values()):
                process.terminate()
        while self._pools:
            self._pools.popitem()[1].shutdown(cancel_futures=True)


def _call(function: str, *arguments: Any) -> Any:
    from rl_lightning.studies import work

    return getattr(work, function)(*arguments)


def _become_worker(slot: int) -> None:
    import torch

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears it too, and tells us
    threading.Thread(target=_die_with_parent, daemon=True).start()
    if (count := torch.cuda.device_count()) > 1:
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        os.environ["CUDA_VISIBLE_DEVICES"] = gpu_for(slot, count, visible)


def gpu_for(slot: int, count: int, visible: str | None) -> str:
    return visible.split(",")[slot % count] if visible else str(slot % count)


def _die_with_parent() -> None:
    """Or a killed study would leave runs that hold their folders' locks."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)

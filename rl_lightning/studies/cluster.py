"""Workers on a Ray cluster. No disk is shared: a run's files travel there and back."""

import logging
import os
import shutil
import tempfile
from collections.abc import Iterable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import rl_lightning
from rl_lightning.common.errors import InputError
from rl_lightning.common.files import replacing
from rl_lightning.common.packages import require
from rl_lightning.studies.folder import Run

RETRIES = 5
"""How often a run is begun again after its node is lost."""
_NOT_SHIPPED = shutil.ignore_patterns(".*", "__pycache__", "*.ckpt", "wandb")
Files = dict[str, bytes]


class RayWorkers:
    def __init__(self, address: str, modules: Iterable[str], jobs: int | None) -> None:
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        self.ray, self.jobs = require("ray", "--ray"), jobs
        passed_on = {name: os.environ[name] for name in ("WANDB_MODE",) if name in os.environ}
        self._code = tempfile.TemporaryDirectory()
        for path in map(Path, {*modules, *rl_lightning.__path__}):
            if path.is_dir():
                shutil.copytree(path, Path(self._code.name, path.name), ignore=_NOT_SHIPPED)
            else:
                shutil.copy(path, self._code.name)
        try:
            self.ray.init(
                address,
                runtime_env={"working_dir": self._code.name, "env_vars": passed_on},
                log_to_driver=False,
                logging_level=logging.ERROR,
            )
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot use the Ray cluster at {address}: {error}") from None
        self._task = self.ray.remote(max_retries=RETRIES, max_calls=0)(_run_remotely)

    def has_room(self, threads: list[int]) -> bool:
        """A few more than it has cores, so that a cluster that can grow sees the demand."""
        return len(threads) <= (self.jobs or self.ray.cluster_resources().get("CPU", 0) + 2)

    def start(self, slot: int, run: Run, request: dict[str, Any]) -> Future[Any]:
        nodes = [node["Resources"] for node in self.ray.nodes() if node["Alive"]]
        cores = min(request["threads"], max(max(node.get("CPU", 0) for node in nodes), 1))
        wants_gpu = request.get("trainer", {}).get("accelerator") in ("gpu", "cuda")
        task = self._task.options(num_cpus=cores, num_gpus=int(wants_gpu))
        future: Future[Any] = task.remote(request, _read(run.folder.path)).future()
        return future

    def finish(self, run: Run, future: Future[Any]) -> str | None:
        try:
            cause, log, files = future.result()
        except self.ray.exceptions.RayError as error:
            cause, log, files = str(error).strip().splitlines()[-1], f"{error}\n".encode(), {}
        with run.log.open("ab") as file:
            file.write(log)
        _write(run.folder.path, files)
        return str(cause) if cause else None

    def close(self) -> None:
        self.ray.shutdown()
        self._code.cleanup()


def _run_remotely(request: dict[str, Any], files: Files) -> tuple[str | None, bytes, Files]:
    from rl_lightning.studies import work

    with tempfile.TemporaryDirectory() as scratch:
        folder, log = Path(scratch, "run"), Path(scratch, "log")
        _write(folder, files)
        return work.run(request, folder, log), log.read_bytes(), _read(folder)


def _read(folder: Path) -> Files:
    paths = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in paths if p.name[0] != "."}


def _write(folder: Path, files: Files) -> None:
    """In an order in which a kill leaves a run that resumes: the summary says that it is done."""
    order = {"config.yaml": 0, "metrics.csv": 1, "summary.json": 3}
    for name in sorted(files, key=lambda name: order.get(name, 2)):
        with replacing(folder / name) as file:
            file.write(files[name])

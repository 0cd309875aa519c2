"""Checking a study's arms, and seeing its runs through."""

from collections import deque
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any, Protocol

from rl_lightning.common.errors import InputError
from rl_lightning.common.files import write_text
from rl_lightning.settings.request import merge
from rl_lightning.studies.folder import Checked, Run, StudyFolder
from rl_lightning.studies.local import LocalWorkers
from rl_lightning.studies.plan import Arm, Plan
from rl_lightning.studies.progress import StudyProgress

Job = tuple[Run, dict[str, Any]]


class Workers(Protocol):
    def has_room(self, threads: list[int]) -> bool:
        """Whether runs with these thread counts may go on at once."""

    def start(self, slot: int, run: Run, request: dict[str, Any]) -> Future[Any]: ...

    def finish(self, run: Run, future: Future[Any]) -> str | None: ...

    def close(self) -> None: ...


def check_arms(arms: list[Arm], workers: LocalWorkers, is_local: bool) -> list[Checked]:
    """Seeds cannot make settings wrong, so one model is built for each arm."""
    slots = min(workers.jobs or 1, 4)
    futures = [
        workers.call(i % slots, "check", arm.request, is_local) for i, arm in enumerate(arms)
    ]
    for arm, future in zip(arms, futures, strict=True):
        if isinstance(error := future.exception(), InputError):
            raise InputError(f"Variant {arm.label}: {error}".replace("with --algo", "with `algo`"))
    return [future.result() for future in futures]


def jobs_left(study: StudyFolder, plan: Plan, checks: list[Checked]) -> list[Job]:
    """Seed by seed, so that a study that is stopped early has something of every variant."""
    jobs, runs = [], iter(study.runs())
    for arm, checked in zip(plan.arms, checks, strict=True):
        for _ in plan.seeds:
            if (run := next(runs)).status != "done":
                # As many threads as it would take alone, since they can change the rounding.
                request = {**arm.request, "seed": run.seed, "threads": checked.threads}
                jobs.append((run, _labelled(request, run, study.name)))
    return sorted(jobs, key=lambda job: plan.seeds.index(job[0].seed))


def _labelled(request: dict[str, Any], run: Run, study: str) -> dict[str, Any]:
    if not request.get("wandb"):
        return request
    labels = {"group": study, "job_type": run.arm.variant[:64], "name": run.label}
    config = {"study": study, "variant": run.arm.variant, **request["wandb"].get("config", {})}
    return merge({"wandb": labels}, request, {"wandb": {"config": config}})


def run_all(jobs: list[Job], workers: Workers) -> None:
    waiting = deque(jobs)
    running: dict[Future[Any], tuple[int, Run, int]] = {}
    with StudyProgress([run for run, _ in jobs]) as progress:
        while waiting or running:
            while waiting:
                threads = [count for *_, count in running.values()] + [waiting[0][1]["threads"]]
                if running and not workers.has_room(threads):
                    break
                slot = min(set(range(len(threads))) - {slot for slot, *_ in running.values()})
                run, request = waiting.popleft()
                run.folder.path.parent.mkdir(parents=True, exist_ok=True)
                run.error.unlink(missing_ok=True)
                running[workers.start(slot, run, request)] = (slot, run, threads[-1])
            for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                _, run, _ = running.pop(future)
                if cause := workers.finish(run, future):
                    write_text(run.error, cause + "\n")
                    with run.log.open("a", encoding="utf-8") as log:
                        print(f"The run failed. {cause}", file=log)
                progress.finished(run)
            progress.show([run for _, run, _ in running.values()])

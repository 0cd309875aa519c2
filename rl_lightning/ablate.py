"""`python -m rl_lightning.ablate`: run every variant and seed of a study, and compare them."""

import argparse
import signal
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from rl_lightning import commands
from rl_lightning.commands import study_flags
from rl_lightning.common.errors import InputError, TrainingError
from rl_lightning.common.files import locked
from rl_lightning.common.messages import say
from rl_lightning.runs import tracking
from rl_lightning.settings.config import PositiveCount
from rl_lightning.settings.fields import convert
from rl_lightning.settings.request import merge
from rl_lightning.studies import running
from rl_lightning.studies.cluster import RayWorkers
from rl_lightning.studies.folder import StudyFolder
from rl_lightning.studies.local import LocalWorkers
from rl_lightning.studies.plan import MOST_RUNS, Plan, read_plan


def _options(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m rl_lightning.ablate",
        description="Run a study. The same command again does only what is left to do.",
    )
    parser.add_argument("files", metavar="STUDY.yaml", type=Path, nargs="+")
    parser.add_argument("--out", metavar="STUDY", type=Path, help="default: studies/<file's name>")
    parser.add_argument("--steps", metavar="N", help="in place of the base's")
    parser.add_argument("--seeds", metavar="N", help="in place of the file's")
    parser.add_argument("--jobs", metavar="N", help="runs at once; default: as the cores allow")
    parser.add_argument("--ray", metavar="ADDRESS", help="run on this Ray cluster")
    parser.add_argument("--dry-run", action="store_true", help="check and list the runs")
    parser.add_argument("--max-runs", metavar="N", default=MOST_RUNS, help="default: %(default)s")
    options = study_flags.parse(parser, arguments)
    for name in ("steps", "seeds", "jobs", "max_runs"):
        flag = "--" + name.replace("_", "-")
        setattr(options, name, convert(flag, PositiveCount | None, getattr(options, name)))
    if options.out and len(options.files) > 1:
        raise InputError("--out is the folder of one study. Leave it out, or give one file.")
    return options


def main(arguments: Sequence[str]) -> None:
    options = _options(arguments)
    asked: dict[Path, tuple[Path, Plan]] = {}
    for file in options.files:  # a mistake in the last should not wait for the first to run
        out = options.out or Path("studies", file.stem)
        if out in asked:
            raise InputError(f"{asked[out][0]} and {file} would share the folder {out}.")
        StudyFolder.open(out, may_be_new=True)
        asked[out] = file, _plan(file, options)
    runs = [run for out, one in asked.items() for run in _study(*one, out, options).runs()]
    failed = sum(run.status != "done" for run in runs)
    if failed and not options.dry_run:
        raise TrainingError(
            f"{failed} of {len(runs)} runs failed. The same command tries them again."
        )


def _plan(file: Path, options: argparse.Namespace) -> Plan:
    plan = read_plan(file, options.max_runs or MOST_RUNS, options.steps, options.seeds)
    asked = {"wandb": options.wandb} if options.wandb else {}
    return replace(plan, arms=[replace(a, request=merge(a.request, asked)) for a in plan.arms])


def _study(file: Path, plan: Plan, out: Path, options: argparse.Namespace) -> StudyFolder:
    search_path = sys.path
    sys.path = [*search_path, str(file.resolve().parent)]  # for modules beside the file
    local = LocalWorkers(1 if options.ray else options.jobs)
    from rl_lightning.studies.reporting import report  # matplotlib, while they import torch

    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        study = _run(plan, out, local, options)
    except KeyboardInterrupt, SystemExit:
        say("Stopped. The same command goes on from here.")
        raise
    finally:
        signal.signal(signal.SIGTERM, before)
        sys.path = search_path
    if options.dry_run:
        _list(study)
    else:
        wandb = tracking.check_options(plan.arms[0].request.get("wandb", {}))
        print("\n" + report(study, options.metric, wandb), flush=True)
    return study


def _run(plan: Plan, out: Path, local: LocalWorkers, options: argparse.Namespace) -> StudyFolder:
    with ExitStack() as stack:
        stack.callback(local.close)
        checks = running.check_arms(plan.arms, local, is_local=not options.ray)
        if not options.dry_run:
            stack.enter_context(locked(out))
            stack.callback(local.close)  # the runs save before the lock goes
        study = StudyFolder.open(out, may_be_new=True)
        study.adopt(plan, checks)
        if options.dry_run:
            return study
        study.save()
        jobs, total = running.jobs_left(study, plan, checks), len(study.runs())
        workers: running.Workers = local
        if options.ray and jobs:
            local.close()
            modules = (module for checked in checks for module in checked.modules)
            workers = stack.enter_context(closing(RayWorkers(options.ray, modules, options.jobs)))
        print(f"{total} runs: {total - len(jobs)} done, {len(jobs)} to go.", flush=True)
        if any(request["threads"] > 1 for _, request in jobs):
            say("Some runs take several threads, as they would alone. `threads: 1` fits in more.")
        running.run_all(jobs, workers)
    return study


def _list(study: StudyFolder) -> None:
    for run in study.runs():
        print(f"{run.status:<11}{run.label}  {run.folder.path}")
    left = [run for run in study.runs() if run.status != "done"]
    steps = sum(run.arm.settings["steps"] for run in left)
    print(f"{len(study.runs())} runs, of which {len(left)} are left: {steps:,} env steps.")


if __name__ == "__main__":
    commands.run(main)

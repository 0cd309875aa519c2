"""One display for all of a study's runs: a bar in a terminal, and a line as each one ends."""

import json
import sys
from typing import Any, Self

from tqdm import tqdm

from rl_lightning.studies.folder import Run

_BAR = "{percentage:3.0f}%|{bar}| {desc}, {remaining} left"


class StudyProgress:
    def __init__(self, runs: list[Run]) -> None:
        self.total, self.ended, self.failed = len(runs), 0, 0
        self.steps_ended = 0
        self.bar = tqdm(
            total=sum(map(_budget, runs)),
            initial=sum(map(_steps, runs)),
            desc=f"0/{self.total} runs",
            bar_format=_BAR,
            dynamic_ncols=True,
            file=sys.stdout,
            disable=not sys.stdout.isatty(),
            smoothing=0.05,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        self.bar.close()

    def finished(self, run: Run) -> None:
        self.ended += 1
        self.steps_ended += _budget(run)
        if run.status == "done":
            summary = json.loads(run.folder.summary.read_bytes())
            outcome = f"return {summary['eval_return_mean']:,.1f}"
        else:
            self.failed += 1
            outcome = "FAILED"
        tqdm.write(f"[{self.ended}/{self.total}] {run.label}: {outcome}")
        sys.stdout.flush()

    def show(self, running: list[Run]) -> None:
        if not self.bar.disable:
            failed = f", {self.failed} failed" if self.failed else ""
            self.bar.desc = f"{self.ended}/{self.total} runs{failed}, {len(running)} running"
            self.bar.update(max(self.steps_ended + sum(map(_steps, running)) - self.bar.n, 0))


def _budget(run: Run) -> int:
    return int(run.arm.settings["steps"])


def _steps(run: Run) -> int:
    rows = run.folder.read_rows()
    return min(int(rows[-1]["env_steps"]), _budget(run)) if rows else 0

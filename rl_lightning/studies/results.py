"""What a study's runs have recorded, as scores, curves and `results.csv`."""

import csv
import io
import json
import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rl_lightning.common.errors import InputError, suggestion
from rl_lightning.common.files import write_text
from rl_lightning.settings import text
from rl_lightning.studies.folder import Run, StudyFolder

_FROM_SUMMARY = ("eval_return_mean", "eval_return_std", "env_steps", "updates", "wall_seconds")


@dataclass(frozen=True)
class Result:
    """A run that is done."""

    variant: str
    task: str
    env: str
    seed: int
    score: float
    rows: list[dict[str, str]]
    cell: dict[str, Any] = field(default_factory=dict)

    def series(self, x: str, metric: str) -> np.ndarray:
        """(2, points)."""
        points = [(row[x], row[metric]) for row in self.rows if row.get(metric)]
        return np.array(points, float).reshape(-1, 2).T


def _summary(run: Run) -> dict[str, Any]:
    try:
        return json.loads(run.folder.summary.read_bytes()) if run.status == "done" else {}
    except ValueError:
        raise InputError(f"{run.folder.summary} is damaged. Delete it and run again.") from None


def read_results(study: StudyFolder) -> list[Result]:
    """The score is NaN for a run that did not log what it is taken from."""
    results = []
    for run in study.runs():
        if _summary(run):
            arm, rows = run.arm, run.folder.read_rows()
            result = Result(arm.variant, run.task, run.env, run.seed, math.nan, rows, arm.cell)
            score = study.score.of(*result.series("env_steps", study.score.metric))
            results.append(replace(result, score=score))
    return results


def check_metrics(results: list[Result], metrics: Iterable[str]) -> None:
    logged = {name for result in results for row in result.rows[:1] for name in row}
    for metric in metrics:
        if results and metric not in logged:
            raise InputError(
                f"No run logged {metric!r}.{suggestion(metric, logged)} "
                f"They logged {', '.join(sorted(logged))}."
            )


def table(study: StudyFolder, scores: dict[str, dict[Any, float]]) -> list[dict[str, Any]]:
    """A row for each run, whatever became of it. `scores` has columns by (variant, task, seed)."""
    rows = []
    for run in study.runs():
        summary = _summary(run)
        row = {"variant": run.arm.variant, "env": run.env, "seed": run.seed, "status": run.status}
        key = (run.arm.variant, run.task, run.seed)
        row |= {name: column.get(key) for name, column in scores.items()}
        row |= {name: summary.get(name) for name in _FROM_SUMMARY}
        for name, value in run.arm.cell.items():
            row.setdefault(name, text.inline(value) if isinstance(value, dict | list) else value)
        row["run"] = run.folder.path.relative_to(study.path).as_posix()
        row["error"] = run.error.read_text("utf-8").strip() if run.status == "failed" else None
        rows.append(row)
    return rows


def write_csv(study: StudyFolder, rows: list[dict[str, Any]]) -> None:
    content = io.StringIO()
    writer = csv.writer(content, lineterminator="\n")
    writer.writerows(map(_inert, row) for row in [rows[0], *(row.values() for row in rows)])
    write_text(study.path / "results.csv", content.getvalue())


def _inert(value: Any) -> Any:
    """A spreadsheet would run such text as a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value

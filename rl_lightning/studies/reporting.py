"""Writing a study's report: for the terminal, as a page, and to W&B."""

import base64
import itertools
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2

from rl_lightning.common.files import write_text
from rl_lightning.runs import tracking
from rl_lightning.settings import text
from rl_lightning.settings.request import flatten
from rl_lightning.studies import figures, results
from rl_lightning.studies.comparison import Comparison
from rl_lightning.studies.folder import StudyFolder
from rl_lightning.studies.scoring import RETURN
from rl_lightning.studies.statistics import Estimate

Table = list[list[str]]
"""The first row is the header."""


def report(study: StudyFolder, metrics: Sequence[str], wandb: Mapping[str, Any]) -> str:
    """Write results.csv, the figures and report.html. Returns the text for the terminal."""
    done = results.read_results(study)
    scored = [result for result in done if math.isfinite(result.score)]
    variants = list(dict.fromkeys(arm.variant for arm in study.arms))
    comparison = Comparison(variants, scored, study.normalize, study.score)
    rows = results.table(study, _score_columns(study, comparison))
    results.write_csv(study, rows)
    asked = [[study.score.metric], *study.plot, *([metric] for metric in metrics)]
    results.check_metrics(done, itertools.chain(*asked))
    asked = [list(plot) for plot in dict.fromkeys(map(tuple, asked)) if plot != (RETURN,)]
    pictures = figures.draw_all(comparison, asked, study.path / "figures")
    overall, by_task = _overall(comparison), _by_task(comparison)
    findings = [comparison.finding(variant) for variant in variants[1:]]
    gaps = _gaps(study, comparison, len(done) - len(scored))
    template = Path(__file__).with_name("report.html").read_text("utf-8")
    page = jinja2.Template(template, autoescape=True, undefined=jinja2.StrictUndefined).render(
        study=study,
        comparison=comparison,
        findings=findings,
        gaps=gaps,
        overall=overall,
        by_task=by_task,
        differences=_differences(study),
        pictures=[(one, base64.b64encode(one.png).decode()) for one in pictures],
        rows=rows,
        done=len(done),
    )
    write_text(study.path / "report.html", page)
    if wandb:
        _upload(study, wandb, rows, overall, pictures)
    tables = [overall, by_task] if len(comparison.tasks) > 1 else [overall]
    where = f"Report: {study.path / 'report.html'}, beside results.csv and figures/."
    return "\n\n".join(
        filter(None, [*map(_aligned, tables), *map("\n".join, (findings, gaps)), where])
    )


def _score_columns(study: StudyFolder, c: Comparison) -> dict[str, dict[Any, float]]:
    """Those that the study asks for, beyond the final return."""
    columns: dict[str, dict[Any, float]] = {}
    for name, is_asked, tasks, scores in (
        ("score", not c.score.is_final_return, c.tasks + c.unscaled, c.scores),
        ("normalized_score", study.normalize, c.tasks, c.normalized),
    ):
        if is_asked:
            columns[name] = {
                (variant, task, result.seed): float(score)
                for variant, task in itertools.product(c.variants, tasks)
                for result, score in zip(c.runs[variant, task], scores(variant, task), strict=True)
            }
    return columns


def _shown(estimate: Estimate | None, digits: int | None = None) -> str:
    if estimate is None:
        return "-"
    size = max(abs(float(number)) for number in estimate)
    if digits is None and 0 < size < 0.01:
        return "{:.2g} [{:.2g}, {:.2g}]".format(*estimate)
    digits = digits or (0 if size >= 1_000 else 1 if size >= 10 else 2 if size >= 1 else 3)
    return "{:,.{d}f} [{:,.{d}f}, {:,.{d}f}]".format(*estimate, d=digits)


def _heading(c: Comparison) -> str:
    return "IQM return" if c.score.is_final_return else f"IQM of {c.score.label}"


def _overall(c: Comparison) -> Table:
    score = "IQM score" if c.is_normalized else _heading(c)
    table = [["variant", "runs", f"{score} [95%]", "P(beats baseline) [95%]", "verdict"]]
    for variant in c.variants:
        contest = c.contests.get(variant)
        verdict = contest.verdict if contest else "baseline" if variant == c.baseline else "-"
        runs = sum(len(c.runs[variant, task]) for task in c.tasks)
        iqm = _shown(c.iqm(variant), 2 if c.is_normalized else None)
        table.append(
            [variant, str(runs), iqm, _shown(contest.improvement if contest else None, 2), verdict]
        )
    return table


def _by_task(c: Comparison) -> Table:
    rows = [[task, *(_shown(c.iqm(variant, task)) for variant in c.variants)] for task in c.tasks]
    table = [[f"{_heading(c)} [95%]", *c.variants], *rows]
    return table if len(c.tasks) > len(c.variants) else list(map(list, zip(*table, strict=True)))


def _differences(study: StudyFolder) -> Table:
    """What each variant changes in the first cell, which may include another algorithm's preset."""
    first = {
        arm.variant: flatten(arm.settings) for arm in study.arms if arm.cell == study.arms[0].cell
    }
    baseline = first.pop(study.arms[0].variant)
    table = [["variant", "differs from the baseline in"]]
    for variant, settings in first.items():
        changed = {n: v for n, v in settings.items() if baseline.get(n) != v and n != "code"}
        table.append([variant, ", ".join(f"{n}={text.inline(v)}" for n, v in changed.items())])
    return table


def _gaps(study: StudyFolder, c: Comparison, unscored: int) -> list[str]:
    runs = study.runs()
    lines = [
        f"Failed: {run.label}. {run.error.read_text('utf-8').strip()} Log: "
        f"{run.log.relative_to(study.path).as_posix()}"
        for run in runs
        if run.status == "failed"
    ]
    if lines:
        lines.append("Failed runs are left out, which flatters a variant that fails by diverging.")
    if unfinished := sum(run.status in ("pending", "incomplete") for run in runs):
        lines.append(f"{unfinished} of {len(runs)} runs have not finished, and are left out.")
    if unscored:
        lines.append(f"{unscored} runs have no finite {c.score.metric}, and are left out.")
    for task in c.unscaled:
        worst, best = c.references
        lines.append(f"{task} is left out: it has no score of “{best}” that beats “{worst}”.")
    if c.tasks and (partial := [variant for variant in c.variants if variant not in c.pooled]):
        lines.append(f"No pooled score, for lack of runs on some task: {', '.join(partial)}.")
    return lines


def _aligned(table: Table) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in table)


def _upload(
    study: StudyFolder,
    options: Mapping[str, Any],
    rows: list[dict[str, Any]],
    overall: Table,
    pictures: list[figures.Picture],
) -> None:
    options = {"group": study.name, **options, "job_type": "report", "name": f"{study.name} report"}
    with tracking.wandb_run(study.path, options) as run, tracking.tolerating("log the report"):
        if run is None:
            return
        import wandb

        logged: dict[str, Any] = {
            "results": wandb.Table(
                list(rows[0]), [list(row.values()) for row in rows], allow_mixed_types=True
            ),
            "comparison": wandb.Table(list(overall[0]), overall[1:]),
        }
        for picture in pictures:
            path = study.path / "figures" / f"{picture.name}.png"
            logged[f"figures/{picture.name}"] = wandb.Image(str(path), caption=picture.title)
        run.log(logged)

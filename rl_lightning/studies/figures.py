"""The figures of a report."""

import io
import math
import re
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from rl_lightning.files import replacing
from rl_lightning.studies import statistics
from rl_lightning.studies.comparison import DRAWS, Comparison
from rl_lightning.studies.results import Result
from rl_lightning.studies.statistics import Estimate

_STYLE: Any = {
    "text.parse_math": False,  # a name with dollars in it stays text
    "pdf.fonttype": 42,  # journals refuse Type 3
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.alpha": 0.25,
    "legend.frameon": False,
}
_COLOURS = ("#333333", "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
"""The baseline's, then Okabe and Ito's for colour-blind readers."""
_DASHES = ("-", "--", ":", "-.")
_AXES = {"env_steps": "env steps", "wall_seconds": "wall time (s)"}
MOST_POINTS = 200
DPI = 200


class Picture(NamedTuple):
    name: str
    title: str
    caption: str
    png: bytes
    inches: float


def draw_all(comparison: Comparison, metrics: Sequence[str], folder: Path) -> list[Picture]:
    """Each is also saved as PNG and PDF."""
    pictures = []
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for name, title, caption, figure in _figures(comparison, metrics):
            png = io.BytesIO()
            figure.savefig(png, format="png", dpi=DPI)
            figure.set_layout_engine("none")  # it has been laid out
            with replacing(folder / f"{name}.png") as file:
                file.write(png.getvalue())
            with replacing(folder / f"{name}.pdf") as file:
                figure.savefig(file, format="pdf")
            pictures.append(Picture(name, title, caption, png.getvalue(), figure.get_figwidth()))
    return pictures


def _figures(c: Comparison, metrics: Sequence[str]) -> Iterator[tuple[str, str, str, Figure]]:
    score = "normalised score" if c.is_normalized else "final return"
    if c.pooled:
        caption = f"The mean of the middle half of all runs' {score}s, with a 95% interval."
        figure = _intervals(c, {variant: c.iqm(variant) for variant in c.pooled}, f"IQM of {score}")
        yield "iqm", "Interquartile mean", caption, figure
    if c.contests:
        chances = {variant: contest.improvement for variant, contest in c.contests.items()}
        figure = _intervals(c, chances, f"chance of beating {_wrapped(c.baseline, 40)}")
        figure.axes[0].axvline(0.5, color="0.4", linewidth=0.8, linestyle="--")
        figure.axes[0].set_xlim(-0.02, 1.02)
        caption = "The chance that one run beats one run of the baseline on the same task."
        yield "improvement", "Probability of improvement", caption, figure
    if c.pooled:
        caption = "The share of runs that end above each score. Higher is better."
        yield "profiles", "Performance profiles", caption, _profiles(c, score)
    caption = "The interquartile mean over seeds, with a 95% band."
    if c.tasks:
        figure = _curves(c, "env_steps", "eval/return")
        yield "curves", "Learning curves by env steps", caption, figure
        figure = _curves(c, "wall_seconds", "eval/return")
        timed = "The same points, each at the median time that the seeds took to reach it."
        yield "curves-time", "Learning curves by wall time", timed, figure
        for metric in metrics:
            name = "metric-" + re.sub(r"[^\w-]+", "_", metric)[:100]
            yield name, metric, caption, _curves(c, "env_steps", metric)


def _look(c: Comparison, variant: str) -> dict[str, Any]:
    lap, index = divmod(c.variants.index(variant), len(_COLOURS))
    return {"color": _COLOURS[index], "linestyle": _DASHES[lap % len(_DASHES)]}


def _wrapped(name: str, width: int) -> str:
    return textwrap.fill(name, width, max_lines=2, placeholder="…")


def _with_legend(c: Comparison, variants: Sequence[str], width: float, height: float) -> Figure:
    labels = [_wrapped(variant, 30) for variant in variants]
    longest = max(len(line) for label in labels for line in label.splitlines())
    columns = max(min(len(labels), int(width / (0.7 + 0.07 * longest))), 1)
    height += 0.25 * math.ceil(len(labels) / columns)
    figure = Figure(figsize=(width, height), layout="constrained")
    handles = [Line2D([], [], **_look(c, variant)) for variant in variants]
    figure.legend(handles, labels, loc="outside upper center", ncols=columns)
    return figure


def _intervals(c: Comparison, estimates: dict[str, Any], label: str) -> Figure:
    figure = Figure(figsize=(5, 0.7 + 0.34 * len(estimates)), layout="constrained")
    axes = figure.subplots()
    axes.use_sticky_edges = False
    for row, (variant, (value, low, high)) in enumerate(estimates.items()):
        colour = _look(c, variant)["color"]
        axes.barh(row, high - low, 0.55, low, color=colour, alpha=0.4)
        axes.plot([value] * 2, [row - 0.275, row + 0.275], color=colour, linewidth=2)
    axes.set_yticks(range(len(estimates)), [_wrapped(variant, 26) for variant in estimates])
    axes.set(xlabel=label, ylim=(len(estimates) - 0.5, -0.5))
    axes.grid(visible=False, axis="y")
    return figure


def _band(axes: Any, x: np.ndarray, estimate: Estimate, look: dict[str, Any]) -> None:
    axes.plot(x, estimate.value, marker="o" if len(x) == 1 else None, **look)
    axes.fill_between(x, estimate.low, estimate.high, color=look["color"], alpha=0.15, linewidth=0)


def _profiles(c: Comparison, label: str) -> Figure:
    figure = _with_legend(c, list(c.pooled), 5, 2.9)
    axes = figure.subplots()
    everything = np.concatenate([task for scores in c.pooled.values() for task in scores])
    margin = 0.02 * np.ptp(everything) or 0.5
    levels = np.linspace(everything.min() - margin, everything.max() + margin, MOST_POINTS)
    for variant, scores in c.pooled.items():
        shares = statistics.bootstrap(
            lambda drawn: statistics.profile(drawn, levels), scores, draws=DRAWS["others"]
        )
        _band(axes, levels, shares, _look(c, variant))
    axes.set(xlabel=label, ylabel="share of runs above it", ylim=(-0.02, 1.02))
    return figure


def _curves(c: Comparison, x: str, metric: str) -> Figure:
    columns = len(c.tasks) if len(c.tasks) <= 3 else min(math.ceil(math.sqrt(len(c.tasks))), 4)
    rows = math.ceil(len(c.tasks) / columns)
    figure = _with_legend(c, c.variants, max(3.4 * columns, 5), 2.7 * rows)
    for index, task in enumerate(c.tasks):
        axes = figure.add_subplot(rows, columns, index + 1)
        for variant in c.variants:
            points, values = _aligned(c.runs[variant, task], x, metric)
            if len(points):
                _band(axes, points, statistics.curve(values), _look(c, variant))
        name = "evaluation return" if metric == "eval/return" else metric
        axes.set(title=_wrapped(task, 45), xlabel=_AXES[x], xlim=(0, None))
        axes.set_ylabel("" if index % columns else _wrapped(name, 35))
        if x == "env_steps":
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    return figure


def _aligned(results: Sequence[Result], x: str, metric: str) -> tuple[np.ndarray, np.ndarray]:
    """The steps that all runs have reached, and each run's value there: (points, runs).

    Runs are never lined up by time: the first of a variant also pays for compiling it.
    """
    series = [one for result in results if (one := result.series("env_steps", metric)).size]
    if not series:
        return np.zeros(0), np.zeros(0)
    start, end = max(xs[0] for xs, _ in series), min(xs[-1] for xs, _ in series)
    steps = np.unique(np.concatenate([xs for xs, _ in series]))
    steps = steps[(start <= steps) & (steps <= end)] if start <= end else np.array([start])
    if len(steps) > MOST_POINTS:
        steps = np.linspace(start, end, MOST_POINTS)
    points = np.median([np.interp(steps, *result.series("env_steps", x)) for result in results], 0)
    return points, np.stack([np.interp(steps, *one) for one in series], 1)

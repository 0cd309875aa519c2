"""Drawing a comparison: one function for each kind of figure."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, LogFormatter

from rl_lightning.studies import statistics
from rl_lightning.studies.comparison import DRAWS, Comparison
from rl_lightning.studies.plan import task_name
from rl_lightning.studies.results import Result
from rl_lightning.studies.scoring import RETURN
from rl_lightning.studies.statistics import Estimate

_COLOURS = ("#333333", "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
"""The baseline's, then Okabe and Ito's for colour-blind readers."""
_DASHES = ("-", "--", ":", "-.")
_AXES = {"env_steps": "env steps", "wall_seconds": "wall time (s)"}
MOST_POINTS = 200


def interquartile_means(c: Comparison) -> Figure:
    figure = _intervals(c, {variant: c.iqm(variant) for variant in c.pooled}, f"IQM of {c.label}")
    [axes] = figure.axes
    for row, (variant, tasks) in enumerate(c.pooled.items()):
        _dots(axes, np.concatenate(tasks), row, _look(c, variant))
    _scale_scores(c, axes)
    return figure


def improvements(c: Comparison) -> Figure:
    chances = {variant: contest.improvement for variant, contest in c.contests.items()}
    figure = _intervals(c, chances, f"chance of beating {_wrapped(c.baseline, 40)}")
    figure.axes[0].axvline(0.5, color="0.4", linewidth=0.8, linestyle="--")
    figure.axes[0].set_xlim(-0.02, 1.02)
    return figure


def scores_by_task(c: Comparison) -> Figure:
    """Variants that define the scale are drawn as its two lines."""
    shown = [variant for variant in c.pooled if variant not in c.references]
    height = 0.7 + (0.15 + 0.05 * len(shown)) * len(c.tasks)
    figure = _with_legend(c, [*shown, *c.references], 6.5, height)
    axes = figure.subplots()
    for level, variant in enumerate(c.references):
        axes.axvline(level, linewidth=1, **_look(c, variant))
    for index, variant in enumerate(shown):
        shift = 0.7 * ((index + 0.5) / len(shown) - 0.5)
        for row, scores in enumerate(c.pooled[variant]):
            _dots(axes, scores, row + shift, _look(c, variant), size=5)
    axes.set_yticks(range(len(c.tasks)), [textwrap.shorten(task, 90) for task in c.tasks])
    axes.set(xlabel=c.label, ylim=(len(c.tasks) - 0.5, -0.5))
    _scale_scores(c, axes)
    return figure


def profiles(c: Comparison) -> Figure:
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
    axes.set(xlabel=c.label, ylabel="share of runs above it", ylim=(-0.02, 1.02))
    return figure


def curves(c: Comparison, x: str, metrics: Sequence[str]) -> Figure:
    """Several metrics share their axes, each with a dash of its own."""
    dashes = dict(zip(metrics, _DASHES, strict=False)) if len(metrics) > 1 else {}
    name = "" if dashes else "evaluation return" if metrics[0] == RETURN else metrics[0]
    figure, panels = _panels(c, c.tasks, name, dashes)
    for task, axes in panels.items():
        for variant in c.variants:
            for metric in metrics:
                look = _look(c, variant) | ({"linestyle": dashes[metric]} if dashes else {})
                points, values = _aligned(c.runs[variant, task], x, metric)
                if len(points) == 1 and variant in c.references:
                    axes.axhline(values.mean(), linewidth=1, **look)
                elif len(points):
                    _band(axes, points, statistics.curve(values), look)
        axes.set(xlabel=_AXES[x], xlim=(0, None))
        if x == "env_steps":
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        if c.score.scale == "log" and c.score.metric in metrics:
            _make_log(axes, "y")
    return figure


def swept_settings(c: Comparison) -> Iterator[str]:
    """Those to which the grid gives three numbers or more."""
    cells = [result.cell for result in c.first_runs.values()]
    for name in cells[0] if cells else ():
        try:
            if len({float(str(cell[name])) for cell in cells}) > 2:
                yield name
        except ValueError:
            continue


def sensitivity(c: Comparison, setting: str) -> Figure:
    """The score against one setting, with a panel for each value of the rest of the grid."""
    groups: dict[str, dict[float, str]] = defaultdict(dict)
    for task, result in c.first_runs.items():
        rest = {name: value for name, value in result.cell.items() if name != setting}
        groups[task_name(result.env, rest)][float(result.cell[setting])] = task
    figure, panels = _panels(c, list(groups), c.score.label, {})
    for title, axes in panels.items():
        tasks = groups[title]
        for variant in c.variants:
            if found := {x: one for x in sorted(tasks) if (one := c.iqm(variant, tasks[x]))}:
                line = Estimate(*np.array(list(found.values())).T)
                _band(axes, np.array(list(found)), line, _look(c, variant) | {"marker": "."})
        if 0 < 8 * min(tasks) <= max(tasks):
            axes.set_xscale("log")
        axes.set_xticks(list(tasks), [f"{x:g}" for x in tasks])
        axes.set_xticks([], minor=True)
        axes.set_xlabel(setting)
        if c.score.scale == "log":
            _make_log(axes, "y")
    return figure


def _look(c: Comparison, variant: str) -> dict[str, Any]:
    lap, index = divmod(c.variants.index(variant), len(_COLOURS))
    return {"color": _COLOURS[index], "linestyle": _DASHES[lap % len(_DASHES)]}


def _wrapped(name: str, width: int) -> str:
    return textwrap.fill(name, width, max_lines=2, placeholder="…")


def _with_legend(
    c: Comparison,
    variants: Sequence[str],
    width: float,
    height: float,
    dashes: Mapping[str, str] | None = None,
) -> Figure:
    looks = [(variant, _look(c, variant)) for variant in variants]
    looks += [(name, {"color": "0.6", "linestyle": dash}) for name, dash in (dashes or {}).items()]
    labels = [_wrapped(name, 30) for name, _ in looks]
    longest = max(len(line) for label in labels for line in label.splitlines())
    lines = math.ceil(len(labels) / max(int(width / (0.7 + 0.07 * longest)), 1))
    figure = Figure(figsize=(width, height + 0.25 * lines), layout="constrained")
    handles = [Line2D([], [], **look) for _, look in looks]
    figure.legend(handles, labels, loc="outside upper center", ncols=math.ceil(len(labels) / lines))
    return figure


def _panels(
    c: Comparison, titles: Sequence[str], label: str, dashes: Mapping[str, str]
) -> tuple[Figure, dict[str, Any]]:
    columns = len(titles) if len(titles) <= 3 else min(math.ceil(math.sqrt(len(titles))), 4)
    rows = math.ceil(len(titles) / columns)
    figure = _with_legend(c, c.variants, max(3.4 * columns, 5), 2.7 * rows, dashes)
    panels = {}
    for index, title in enumerate(titles):
        axes = panels[title] = figure.add_subplot(rows, columns, index + 1)
        axes.set(title=_wrapped(title, 45), ylabel="" if index % columns else _wrapped(label, 28))
    return figure, panels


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


def _dots(axes: Any, scores: np.ndarray, row: float, look: dict[str, Any], size: int = 3) -> None:
    axes.plot(scores, np.full(len(scores), row), "o", color=look["color"], ms=size, mew=0)


def _band(axes: Any, x: np.ndarray, estimate: Estimate, look: dict[str, Any]) -> None:
    axes.plot(x, estimate.value, **({"marker": "o"} if len(x) == 1 else {}) | look)
    axes.fill_between(x, estimate.low, estimate.high, color=look["color"], alpha=0.15, linewidth=0)


def _scale_scores(c: Comparison, axes: Any) -> None:
    if c.score.scale == "log" and not c.is_normalized:
        _make_log(axes, "x")


def _make_log(axes: Any, side: str) -> None:
    """Also for values that are all below 0, such as returns that are costs."""
    low, high = getattr(axes.dataLim, f"interval{side}")
    if low <= 0 <= high:
        return
    set_scale = getattr(axes, f"set_{side}scale")
    if low > 0:
        set_scale("log")
    else:
        set_scale("symlog", linthresh=10 ** math.floor(math.log10(-high)))
        axes.set(**{f"{side}lim": (1.5 * low, high / 1.5)})
    axis = getattr(axes, f"{side}axis")  # its own labels are TeX, which is off
    axis.set_major_formatter("{x:,g}")
    axis.set_minor_formatter(LogFormatter())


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

"""Which figures a report has, and saving them."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib.figure import Figure

from rl_lightning.common.files import replacing
from rl_lightning.studies import plots
from rl_lightning.studies.comparison import Comparison
from rl_lightning.studies.plan import Plot
from rl_lightning.studies.scoring import RETURN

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
DPI = 200


class Picture(NamedTuple):
    name: str
    title: str
    caption: str
    png: bytes
    inches: float


def draw_all(comparison: Comparison, asked: Sequence[Plot], folder: Path) -> list[Picture]:
    """Each is also saved as PNG and PDF."""
    pictures = []
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for name, title, caption, figure in _figures(comparison, asked):
            png = io.BytesIO()
            figure.savefig(png, format="png", dpi=DPI)
            figure.set_layout_engine("none")  # it has been laid out
            with replacing(folder / f"{name}.png") as file:
                file.write(png.getvalue())
            with replacing(folder / f"{name}.pdf") as file:
                figure.savefig(file, format="pdf")
            pictures.append(Picture(name, title, caption, png.getvalue(), figure.get_figwidth()))
    return pictures


def _figures(c: Comparison, asked: Sequence[Plot]) -> Iterator[tuple[str, str, str, Figure]]:
    if c.pooled:
        caption = "The mean of the middle half of all runs, with a 95% interval. A dot is a run."
        yield "iqm", "Interquartile mean", caption, plots.interquartile_means(c)
    if c.contests:
        caption = "The chance that one run beats one run of the baseline on the same task."
        yield "improvement", "Probability of improvement", caption, plots.improvements(c)
    if c.pooled:
        caption = "The share of runs that end above each score."
        yield "profiles", "Performance profiles", caption, plots.profiles(c)
    caption = "The interquartile mean over seeds, with a 95% band."
    swept = list(plots.swept_settings(c))
    for setting in swept:
        yield _file_name("by", setting), f"By {setting}", caption, plots.sensitivity(c, setting)
    if c.pooled and len(c.tasks) > 1 and not swept:
        yield "tasks", "Scores by task", "A dot is a run.", plots.scores_by_task(c)
    if c.tasks:
        figure = plots.curves(c, "env_steps", [RETURN])
        yield "curves", "Learning curves by env steps", caption, figure
        timed = "The same points, each at the median time that the seeds took to reach it."
        figure = plots.curves(c, "wall_seconds", [RETURN])
        yield "curves-time", "Learning curves by wall time", timed, figure
        for metrics in asked:
            figure = plots.curves(c, "env_steps", metrics)
            yield _file_name("metric", *metrics), " and ".join(metrics), caption, figure


def _file_name(*words: str) -> str:
    return re.sub(r"[^\w-]+", "_", "-".join(words))[:107]

"""`curve.png`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from rl_lightning.common.files import replacing


def draw_curve(rows: Sequence[Mapping[str, str]], title: str, unit: str, path: Path) -> None:
    from matplotlib.figure import Figure  # slow to import, and needed only at the end

    def series(*names: str) -> np.ndarray:
        table = [[row[n] for n in ("env_steps", *names)] for row in rows if row.get(names[0])]
        return np.array(table, dtype=float).reshape(-1, 1 + len(names)).T

    figure = Figure(figsize=(7, 4), dpi=120, layout="constrained")
    axes = figure.subplots()
    if (training := series("train/return")).size:
        axes.plot(*training, color="0.6", linewidth=1, label="training, with exploration")
    steps, mean, std = series("eval/return", "eval/return_std")
    axes.plot(steps, mean, color="C0", marker="o", markersize=3, label="evaluation, ± 1 s.d.")
    axes.fill_between(steps, mean - std, mean + std, color="C0", alpha=0.15, linewidth=0)
    axes.set_title(title, parse_math=False)
    axes.set(xlabel=unit, ylabel="episode return", xlim=(0, None))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.grid(alpha=0.3)
    axes.legend()
    with replacing(path) as file:
        figure.savefig(file, format="png")

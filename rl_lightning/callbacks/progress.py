"""Progress in env steps: a bar in a terminal, plain lines anywhere else."""

import sys
import time
from typing import Any

import pytorch_lightning as pl
from pytorch_lightning.callbacks import ProgressBar
from tqdm import tqdm

SECONDS_BETWEEN_LINES = 30
_BAR = (
    "{percentage:3.0f}%|{bar}| {n:,}/{total:,} steps{postfix}, {rate_noinv_fmt}, {remaining} left"
)


class Progress(ProgressBar):
    """Without a terminal, writes a line at each evaluation and at least every half minute."""

    def __init__(self) -> None:
        super().__init__()
        self._enabled = True
        self._bar: tqdm[Any] | None = None

    def enable(self) -> None:
        self._enabled = True

    def disable(self) -> None:
        self._enabled = False

    def print(self, *values: Any, sep: str = " ", **_: Any) -> None:
        tqdm.write(sep.join(map(str, values)))

    def on_train_start(self, trainer: pl.Trainer, model: Any) -> None:
        self._enabled &= trainer.is_global_zero
        self._last_line = (time.perf_counter(), model.env_steps)
        self._evaluated_at = model.clock.evaluated_at
        if self._enabled and sys.stdout.isatty():
            self._bar = tqdm(
                total=model.config.steps,
                initial=model.env_steps,
                unit=" steps",
                unit_scale=True,
                bar_format=_BAR,
                dynamic_ncols=True,
                file=sys.stdout,
                smoothing=0.1,
            )

    def on_train_batch_end(self, trainer: pl.Trainer, model: Any, *_: Any) -> None:
        overdue = time.perf_counter() - self._last_line[0] > SECONDS_BETWEEN_LINES
        self._show(
            trainer, model, line=overdue and model.env_steps < model.clock.epoch_end(model.config)
        )

    def on_train_epoch_start(self, trainer: pl.Trainer, model: Any) -> None:
        """The evaluation at the end of an epoch comes after this callback's turn."""
        evaluated, self._evaluated_at = self._evaluated_at, model.clock.evaluated_at
        self._show(trainer, model, line=evaluated != self._evaluated_at)

    def on_train_end(self, trainer: pl.Trainer, model: Any) -> None:
        self.on_train_epoch_start(trainer, model)
        self.close()

    def on_exception(self, *_: Any) -> None:
        self.close()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None

    def _show(self, trainer: pl.Trainer, model: Any, line: bool) -> None:
        metrics = trainer.callback_metrics
        returns = [
            f"{kind} return {float(metrics[f'{kind}/return']):,.1f}"
            for kind in ("train", "eval")
            if f"{kind}/return" in metrics
        ]
        steps, budget = model.env_steps, model.config.steps
        if self._bar is not None:
            self._bar.set_postfix_str(", ".join(returns), refresh=False)
            self._bar.update(min(steps, budget) - self._bar.n)
        elif line and self._enabled and steps > self._last_line[1]:
            (then, steps_then), now = self._last_line, time.perf_counter()
            self._last_line = (now, steps)
            speed = (steps - steps_then) / (now - then)
            left = tqdm.format_interval(max(budget - steps, 0) / speed)
            parts = [
                f"{steps:,}/{budget:,} steps",
                *returns,
                f"{speed:,.0f} steps/s",
                f"{left} left",
            ]
            print(", ".join(parts), flush=True)

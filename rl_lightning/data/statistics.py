"""Averaging what is recorded, at almost no cost per update."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchmetrics import MeanMetric

Records = tuple[tuple[str, ...], Tensor]
"""Names, and one vector with their values: a compiled update returns a single tensor."""


class Statistics:
    """Records pile up as they come. `fold` gives them to torchmetrics once per block."""

    def __init__(self) -> None:
        self._captured: list[tuple[str, Tensor]] | None = None
        self._piles: dict[tuple[str, ...], list[Tensor]] = defaultdict(list)
        self._means: dict[str, MeanMetric] = defaultdict(_new_mean)

    def record(self, name: str, value: Tensor | float) -> None:
        if not isinstance(value, Tensor):
            value = torch.tensor(float(value))
        mean = value.detach().float()
        if mean.ndim:
            mean = mean.mean()
        if self._captured is None:
            self._piles[name,].append(mean[None].clone())
        else:
            self._captured.append((name, mean.clone()))

    def begin_capture(self) -> None:
        self._captured = []

    def end_capture(self, device: torch.device) -> Records:
        captured, self._captured = self._captured, None
        if not captured:
            return (), torch.zeros(0)
        values = [value if value.device == device else value.to(device) for _, value in captured]
        return tuple([name for name, _ in captured]), torch.stack(values)

    def add(self, records: Records) -> None:
        self._piles[records[0]].append(records[1])

    def take_piles(self) -> dict[tuple[str, ...], np.ndarray]:
        """What has not been folded, to be added in another process."""
        piles, self._piles = self._piles, defaultdict(list)
        return {names: torch.stack(rows).numpy() for names, rows in piles.items()}

    def add_numbers(self, name: str, values: Sequence[float]) -> None:
        if values:
            self._means[name].update(torch.tensor(values, dtype=torch.float64))

    def fold(self) -> list[str]:
        """Empty the piles into the means. Returns the names that held a NaN or an infinity."""
        self._captured = None
        not_finite = []
        for names, rows in self._piles.items():
            table = torch.stack(rows, 1).cpu().double()  # (names, updates)
            for name, values, total in zip(names, table, table.sum(1).tolist(), strict=True):
                self._means[name].update(values)
                if not math.isfinite(total):
                    not_finite.append(name)
        self._piles.clear()
        return not_finite

    def take(self) -> dict[str, float]:
        """The means since the last call. A name with nothing recorded is absent, not zero."""
        means = {}
        for name, metric in sorted(self._means.items()):
            if metric.update_called:
                means[name] = float(metric.compute())
                metric.reset()
        return means

    def state_dict(self) -> dict[str, Any]:
        return {
            name: [float(metric.mean_value), float(metric.weight)]
            for name, metric in self._means.items()
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._means.clear()
        for name, (total, count) in state.items():
            if count:
                self._means[name].update(total)
                self._means[name].weight.fill_(count)


def _new_mean() -> MeanMetric:
    # Without the NaN check, which is slow, MeanMetric ignores weights. So it is given every value.
    metric = MeanMetric(nan_strategy="disable", sync_on_compute=False)
    metric.set_dtype(torch.float64)
    return metric

"""The one number that a study takes from each run."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from rl_lightning.settings import fields
from rl_lightning.settings.config import Fraction

RETURN = "eval/return"


@dataclass(frozen=True)
class Score:
    metric: str = RETURN
    last: Fraction = 0.0
    """The share of the run, counted from its end, to average over. 0 takes the final value."""
    better: Literal["higher", "lower"] = "higher"
    scale: Literal["linear", "log"] = "linear"
    """Of its axis in the figures."""

    @classmethod
    def read(cls, section: Any) -> Self:
        """From a study file, where a metric's name alone will do."""
        values = section if isinstance(section, dict) else {"metric": section}
        return cls(**fields.check(cls, values, "score"))

    def of(self, steps: np.ndarray, values: np.ndarray) -> float:
        """NaN if the run never logged the metric."""
        if not len(steps):
            return math.nan
        counted = steps > (1 - self.last) * steps[-1]
        counted[-1] = True
        return float(values[counted].mean())

    @property
    def sign(self) -> int:
        return 1 if self.better == "higher" else -1

    @property
    def is_final_return(self) -> bool:
        return dataclasses.replace(self, scale="linear") == Score()

    @property
    def label(self) -> str:
        name = "return" if self.metric == RETURN else self.metric
        if self.last == 1:
            return f"mean {name} over the run"
        return f"mean {name} over the last {self.last:.0%}" if self.last else f"final {name}"

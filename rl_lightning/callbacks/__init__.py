"""Lightning callbacks that watch a run."""

from rl_lightning.callbacks.exact_error import ExactError
from rl_lightning.callbacks.overestimation import OverEstimation
from rl_lightning.callbacks.progress import Progress

__all__ = ["ExactError", "OverEstimation", "Progress"]

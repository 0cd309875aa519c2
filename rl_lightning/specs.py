"""What an algorithm knows about an environment: the shapes of its spaces in canonical form."""

from dataclasses import dataclass
from typing import Literal

ActionKind = Literal["continuous", "unbounded", "discrete", "multi-discrete"]


@dataclass(frozen=True)
class ObservationSpec:
    """A float32 vector, or a channel-first image, or the row of a table."""

    shape: tuple[int, ...]
    dtype: Literal["float32", "uint8", "int64"] = "float32"
    maximum: float = 1.0
    """The brightest value of an image."""
    has_units: bool = True
    """False for images and one-hot vectors, which are on a known scale already."""
    states: int | None = None
    """The number of rows, for a table."""
    frames: int = 1
    """How many successive frames an image stacks."""

    @property
    def is_image(self) -> bool:
        return len(self.shape) == 3


@dataclass(frozen=True)
class ActionSpec:
    """A float32 vector in [-1, 1], an integer in 0..size-1, or a vector of such integers."""

    kind: ActionKind
    size: int
    """The length of the vector, or the number of choices of a discrete action."""
    choices: tuple[int, ...] = ()
    """The number of choices for each entry of a multi-discrete action."""

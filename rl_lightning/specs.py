"""What an algorithm knows about an environment: the shapes of its spaces in canonical form."""

import math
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
    """How many successive frames an image, or a vector with parts, stacks."""
    parts: tuple[tuple[str, ObservationSpec], ...] = ()
    """The leaves of a Dict or Tuple, by name. Each frame of the vector holds them in this order."""

    @property
    def is_image(self) -> bool:
        return len(self.shape) == 3

    @property
    def has_images(self) -> bool:
        return self.is_image or any(part.is_image for _, part in self.parts)

    @property
    def frame_size(self) -> int:
        return math.prod(self.shape) // self.frames

    @property
    def pixel_bytes(self) -> int:
        """How many entries at the start of each frame are uint8 pixels."""
        own = self.frame_size if self.dtype == "uint8" else 0
        return own + sum(part.pixel_bytes for _, part in self.parts)


@dataclass(frozen=True)
class ActionSpec:
    """A float32 vector in [-1, 1], an integer in 0..size-1, or a vector of such integers."""

    kind: ActionKind
    size: int
    """The length of the vector, or the number of choices of a discrete action."""
    choices: tuple[int, ...] = ()
    """The number of choices for each entry of a multi-discrete action."""
    masked: bool = False
    """Whether the env says, at each step, which choices are allowed."""

"""Checkpoint files: written atomically, and holding only tensors and plain values."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pytorch_lightning.plugins.io import TorchCheckpointIO

from rl_lightning.errors import InputError, TrainingError
from rl_lightning.files import replacing

FORMAT = 1
KEY = "rl_lightning"
"""Where our part lies among Lightning's entries."""
LAST, BEST = "checkpoints/last.ckpt", "checkpoints/best.ckpt"
"""Within a run folder."""
_ARRAY = "__numpy__"


def pack(value: Any) -> Any:
    """Swap NumPy values for ones that `weights_only=True` loads. Arrays are not copied."""
    if isinstance(value, np.ndarray):
        return {_ARRAY: torch.from_numpy(np.require(value, requirements=["C", "W"]))}
    if isinstance(value, np.generic):
        return {_ARRAY: torch.from_numpy(np.array(value)), "scalar": True}
    return _map_children(pack, value)


def unpack(value: Any) -> Any:
    """Undo `pack`."""
    if isinstance(value, dict) and _ARRAY in value:
        array = value[_ARRAY].cpu().numpy()
        return array[()] if "scalar" in value else array
    return _map_children(unpack, value)


def _map_children(function: Any, value: Any) -> Any:
    if isinstance(value, dict):
        return {key: function(child) for key, child in value.items()}
    if isinstance(value, list):
        return [function(child) for child in value]
    if isinstance(value, tuple):
        return tuple(function(child) for child in value)
    return value


def locate(path: Path) -> Path:
    """A run folder stands for its last checkpoint."""
    return path / LAST if path.is_dir() else path


def read(path: str | Path, *, lazily: bool = False) -> dict[str, Any]:
    """Load onto the CPU. `lazily` maps the file, so that an unused replay buffer is never read."""
    if not Path(path).is_file():
        raise InputError(f"There is no checkpoint at {path}.")
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True, mmap=lazily)
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, LookupError, ValueError):
        raise InputError(
            f"{path} is damaged, or is not a checkpoint made of tensors and plain values."
        ) from None
    if not isinstance(checkpoint, dict) or KEY not in checkpoint:
        raise InputError(f"{path} is not an rl_lightning checkpoint.")
    if checkpoint[KEY]["format"] > FORMAT:
        raise InputError(
            f"{path} has format {checkpoint[KEY]['format']}, and this release reads up to "
            f"{FORMAT}. Upgrade rl_lightning."
        )
    return checkpoint


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning's own writer goes through the temp folder, which a kill can leave half moved."""

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None
    ) -> None:
        if "://" in str(path):
            return super().save_checkpoint(checkpoint, path, storage_options)
        try:
            with replacing(Path(path)) as file:
                torch.save(checkpoint, file)
        except (OSError, RuntimeError) as error:  # torch turns a failed write into a RuntimeError
            cause = error if isinstance(error, OSError) else error.__context__ or error
            raise TrainingError(
                f"Could not write {path}: {cause}. Any earlier version of it is intact."
            ) from None

    def load_checkpoint(
        self, path: Any, map_location: Any = None, weights_only: bool | None = None
    ) -> dict[str, Any]:
        if "://" in str(path):
            return super().load_checkpoint(path, weights_only=True)
        return read(path)

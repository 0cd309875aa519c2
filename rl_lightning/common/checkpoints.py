"""Checkpoint files: written atomically, and holding only tensors and plain values."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pytorch_lightning.plugins.io import TorchCheckpointIO

from rl_lightning.common.errors import InputError
from rl_lightning.common.files import replacing
from rl_lightning.common.naming import distrust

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


def read_stored(path: Path) -> dict[str, Any]:
    """A checkpoint, a saved replay, or the last checkpoint of a run folder."""
    distrust(path)
    return read(path / LAST if path.is_dir() else path, lazily=True)


def read_weights(path: Path) -> dict[str, Any]:
    if "state_dict" not in (checkpoint := read_stored(path)):
        raise InputError(f"{path} is a saved replay, which holds no weights.")
    return checkpoint


def read(path: str | Path, *, lazily: bool = False) -> dict[str, Any]:
    """Load onto the CPU. `lazily` maps the file, so an unused replay buffer takes no memory."""
    if not Path(path).is_file():
        raise InputError(f"There is no checkpoint at {path}.")
    try:
        _verify(path)
        checkpoint = torch.load(path, map_location="cpu", weights_only=True, mmap=lazily)
    except Exception:  # what damage leads to is past listing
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


def _verify(path: str | Path) -> None:
    """torch writes checksums but ignores them, and would take changed bytes for weights."""
    with zipfile.ZipFile(path) as archive:
        if member := archive.testzip():
            raise zipfile.BadZipFile(member)


def write(checkpoint: dict[str, Any], path: Path) -> None:
    with replacing(path) as file:
        try:
            torch.save(checkpoint, file)
        except RuntimeError as error:  # which is what torch makes of a failed write
            raise error.__context__ or error from None


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning's own writer goes through the temp folder, which a kill can leave half moved."""

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None
    ) -> None:
        if "://" in str(path):
            return super().save_checkpoint(checkpoint, path, storage_options)
        write(checkpoint, Path(path))

    def load_checkpoint(
        self, path: Any, map_location: Any = None, weights_only: bool | None = None
    ) -> dict[str, Any]:
        if "://" in str(path):
            return super().load_checkpoint(path, weights_only=True)
        return read(path)

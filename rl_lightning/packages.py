"""The optional packages."""

import importlib
import shlex
import sys
from typing import Any

from rl_lightning.errors import InputError

_ATARI = ("ale-py", "opencv-python-headless")
_DM_CONTROL = ("shimmy", "dm-control")
_ONNX = ("onnxscript", "onnxruntime")
_PACKAGES = {
    "mujoco": ("gymnasium[mujoco]",),
    "Box2D": ("gymnasium[box2d]",),
    "pygame": ("gymnasium[classic-control]",),
    "ale_py": _ATARI,
    "cv2": _ATARI,
    "minatar.gym": ("minatar",),
    "ray": ("ray[client]",),
    "av": ("av",),
    "dm_control.suite": _DM_CONTROL,
    "shimmy": _DM_CONTROL,
    "onnxscript": _ONNX,
    "onnxruntime": _ONNX,
}
"""What to install to get each module."""


def require(module: str, purpose: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        command = shlex.join([sys.executable, "-m", "pip", "install", *_PACKAGES[module]])
        raise InputError(
            f"{purpose} needs a package that is not installed. Run: {command}"
        ) from None

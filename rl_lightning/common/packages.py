"""The optional packages."""

import importlib
import shlex
import sys
from typing import Any

from rl_lightning.common.errors import InputError

_ATARI = ("ale-py", "opencv-python-headless")
_DM_CONTROL = ("shimmy", "mujoco", "absl-py", "dm-env", "dm-tree", "lxml", "pyparsing", "scipy")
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
        raise InputError(
            f"{purpose} needs a package that is not installed. {_how(module)}"
        ) from None


def _how(module: str) -> str:
    install = [sys.executable, "-m", "pip", "install"]
    command = shlex.join([*install, *_PACKAGES[module]])
    if _PACKAGES[module] is _DM_CONTROL:  # it asks for labmaze, which has no build for this Python
        command += " && " + shlex.join([*install, "--no-deps", "dm-control"])
    first = "Install SWIG, as with `apt install swig`. Then run" if module == "Box2D" else "Run"
    return f"{first}: {command}"

"""The policy that a prediction method is given."""

import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from rl_lightning.algorithms.base import Algorithm
from rl_lightning.common.errors import InputError, suggestion
from rl_lightning.common.naming import import_module
from rl_lightning.envs.masks import KEY
from rl_lightning.envs.task import Task


def fixed_policy(source: Any, task: Task) -> Callable[[np.ndarray, Any], np.ndarray]:
    """A function of one raw observation, its `module:name` or a saved run, in canonical form."""
    function = source if callable(source) else _find(source, task)
    takes_mask = KEY in inspect.signature(function).parameters

    def act(obs: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        actions = []
        for row, one in enumerate(obs):
            named = {KEY: mask[row]} if takes_mask and mask is not None else {}
            action = task.actions.encode(function(task.observations.decode(one), **named))
            if mask is not None and not mask[row, action]:
                raise InputError(
                    f"The policy chose an action that the env's mask forbids. Give it an argument "
                    f"`{KEY}`, or set action_masks to false."
                )
            actions.append(action)
        return np.array(actions)

    return act


def _find(name: str, task: Task) -> Callable[..., Any]:
    if Path(name).exists():
        saved = Algorithm.load_from_checkpoint(name)
        task.check_spaces(saved.task.spaces, name)
        return saved.predict
    module_name, colon, function_name = name.partition(":")
    if not colon:
        raise InputError(
            f"The policy {name!r} is not `random`, a run, a checkpoint or module:function."
        )
    if module_name.partition(".")[0] in sys.stdlib_module_names:  # a checkpoint may name it
        raise InputError(f"{name} is in Python's standard library, so it is not a policy.")
    module = import_module(module_name)
    function = getattr(module, function_name, None)
    if not inspect.isfunction(function):
        names = [key for key, value in vars(module).items() if inspect.isfunction(value)]
        raise InputError(f"{name} is not a Python function.{suggestion(function_name, names)}")
    return function

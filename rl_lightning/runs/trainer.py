"""Building the Trainer from `trainer.*` settings."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import pytorch_lightning as pl
from pytorch_lightning.utilities.exceptions import MisconfigurationException

from rl_lightning import callbacks as ours
from rl_lightning.algorithms.parts import trainer_setup
from rl_lightning.common import naming
from rl_lightning.common.errors import InputError, suggestion
from rl_lightning.settings.fields import convert

DEFAULTS = {"devices": 1, "enable_model_summary": False, "log_every_n_steps": 1}
_OURS = ("logger", "default_root_dir", "enable_checkpointing", "barebones", "fast_dev_run")


def build_trainer(
    options: Mapping[str, Any], callbacks: Sequence[pl.Callback], **fixed: Any
) -> pl.Trainer:
    parameters = inspect.signature(pl.Trainer).parameters
    arguments: dict[str, Any] = dict(DEFAULTS)
    for name, value in options.items():
        if name in _OURS:
            raise InputError(f"trainer.{name} cannot be set: the run folder decides it.")
        if name not in parameters:
            raise InputError(f"The Trainer has no argument {name!r}.{suggestion(name, parameters)}")
        hint = parameters[name].annotation
        simple = hint in (int, bool, int | None, bool | None)
        if value is not None:
            arguments[name] = convert(f"trainer.{name}", hint, value) if simple else value
    given = arguments.get("callbacks", [])
    given = [_callback(entry) for entry in (given if isinstance(given, list) else [given])]
    has_bar = any(isinstance(callback, pl.callbacks.ProgressBar) for callback in given)
    if has_bar or not arguments.get("enable_progress_bar", True):
        callbacks = [c for c in callbacks if not isinstance(c, pl.callbacks.ProgressBar)]
    try:
        trainer = pl.Trainer(**{**arguments, **fixed, "callbacks": [*given, *callbacks]})
    except (MisconfigurationException, ValueError, TypeError) as error:
        raise InputError(f"Bad trainer setting: {' '.join(str(error).split())}") from None
    trainer_setup.check(trainer)
    return trainer


def _callback(entry: Any) -> Any:
    if isinstance(entry, pl.Callback):
        return entry
    try:
        return naming.build(entry, pl.Callback, homes=[pl.callbacks, ours])
    except MisconfigurationException as error:
        raise InputError(f"Bad arguments for the callback {entry}: {error}") from None


def storable(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that config.yaml can hold: objects passed from Python are left out."""
    return {name: value for name, value in options.items() if _is_plain(value)}


def _is_plain(value: Any) -> bool:
    if isinstance(value, dict | list):
        return all(map(_is_plain, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str | int | float | None)

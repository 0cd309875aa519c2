"""Our part of a checkpoint, and the checks on the way back in."""

import dataclasses
from pathlib import Path
from typing import Any

import torch

from rl_lightning.common import checkpoints, seeding
from rl_lightning.common.checkpoints import FORMAT, KEY, pack, unpack
from rl_lightning.common.errors import InputError, TrainingError
from rl_lightning.common.naming import import_class
from rl_lightning.common.ranks import ranks
from rl_lightning.common.registry import algorithm_path
from rl_lightning.envs.task import SavedEnv
from rl_lightning.settings import fields, text
from rl_lightning.settings.config import CHANGEABLE_ON_RESUME

_PER_DEVICE = ("policy", "training")


def save(model: Any, checkpoint: dict[str, Any]) -> None:
    for name, parameter in model.named_parameters():
        if not parameter.isfinite().all():
            raise TrainingError(f"{name} is NaN or infinite at env step {model.env_steps}.")
    # Lightning leaves the optimizers out when asked for weights only.
    checkpoint[KEY] = saved = describe(model, "optimizer_states" in checkpoint)
    if "training" in saved and (count := model.trainer.world_size) > 1:
        parts = [None] * count if model.trainer.is_global_zero else None
        own = unpack({name: saved[name] for name in _PER_DEVICE})  # uint32 tensors do not pickle
        torch.distributed.gather_object(own, parts)
        saved["other_devices"] = parts and pack(parts[1:])


def describe(model: Any, with_training: bool) -> dict[str, Any]:
    saved = {
        "format": FORMAT,
        "settings": model.settings(),
        "spaces": model.task.spaces,
        "env_steps": model.env_steps,
        "policy": pack(model.policy_state()),
    }
    return saved | {"training": pack(model.training_state())} if with_training else saved


def resume(model: Any, checkpoint: dict[str, Any]) -> None:
    saved = checkpoint[KEY]
    if "training" not in saved:
        raise InputError("This checkpoint holds only what acting needs. Resume from last.ckpt.")
    devices = [saved, *saved.get("other_devices", ())]
    if len(devices) != ranks.count:
        raise InputError(
            f"devices cannot change when resuming: it was {len(devices)}, and is now {ranks.count}."
        )
    _check_settings(model, saved["settings"])
    model.task.check_spaces(saved["spaces"])
    # A resumed run takes the path that the first part took.
    as_before = {name: saved["settings"][name] for name in model._auto}
    model.config = dataclasses.replace(model.config, **as_before)
    model.load_policy_state(unpack(devices[ranks.index]["policy"]))
    model.load_training_state(unpack(devices[ranks.index]["training"]))


def _check_settings(model: Any, saved: dict[str, Any]) -> None:
    changeable = CHANGEABLE_ON_RESUME | set(fields.annealed_names(model.Config))
    for name, value in model.settings().items():
        if name in changeable or saved.get(name, value) == value:
            continue
        if name == "algo" and class_name(saved[name]) == class_name(value):
            continue  # the same class, once as a script's and once imported
        if name == "env" and None in (value, saved[name]):
            continue  # a function: only its spaces can be compared
        raise InputError(
            f"{name} cannot change when resuming: it was {text.inline(saved[name])}, "
            f"and is now {text.inline(value)}."
        )


def class_name(algo: str) -> str:
    return algorithm_path(algo).partition(":")[2]


def load(cls: type, base: type, path: Path, overrides: dict[str, Any]) -> Any:
    """Build the class that was saved, or `cls` if that is a variant of it, and fill in weights."""
    checkpoint = checkpoints.read_weights(path)
    saved = checkpoint[KEY]
    settings = dict(saved["settings"])
    algo, env_id = settings.pop("algo"), settings.pop("env")
    if class_name(algo) != cls.__qualname__:
        saved_class = import_class(algorithm_path(algo), base)
        if issubclass(saved_class, cls):
            cls = saved_class
        elif not issubclass(cls, saved_class):
            raise InputError(f"{path} holds a {saved_class.__name__}, not a {cls.__name__}.")
    env, strict = overrides.pop("env", None) or env_id, overrides.pop("strict", True)
    with seeding.globals_preserved():
        model = cls(SavedEnv(env, saved["spaces"]), **{**settings, **overrides})
    model.load_state_dict(checkpoint["state_dict"], strict=strict)
    model.load_policy_state(unpack(saved["policy"]))
    return model

"""Starting from what another run left: its weights, or its replay."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
import torch

from rl_lightning.algorithms.parts.saving import class_name
from rl_lightning.common import checkpoints
from rl_lightning.common.checkpoints import KEY, unpack
from rl_lightning.common.errors import InputError
from rl_lightning.common.messages import say
from rl_lightning.settings import fields, text
from rl_lightning.settings.config import EnvConfig

_OWN = {"seed", "compile", "threads", "prefill", "offline", "num_envs", "subprocess_envs"}
"""Never inherited."""
_OF_THE_ENV = {"env_kwargs", "wrappers"}
_SHAPE_ANY_NETWORK = {"hidden_sizes", "critic_hidden_sizes", "encoder", "normalize_obs"}
_SHAPE_THE_DATA = ("frame_stack", "action_repeat", "action_bins", "clip_rewards")
_CHUNK = 4_096


def inherit(cls: Any, env: Any, settings: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The env and the settings, with those of `init_from` in place of the ones not given."""
    declared = fields.declared_types(cls.Config)
    given = {name.lower() for name in settings}
    source = fields.convert("init_from", declared["init_from"], settings.get("init_from"))
    if source is None or given >= set(map(str.lower, declared)):  # as on resume
        return env, settings
    saved = checkpoints.read_weights(Path(source))[KEY]["settings"]
    names = declared.keys() & saved.keys() - _OWN
    if class_name(saved["algo"]) != cls.__qualname__:
        names &= _SHAPE_ANY_NETWORK | {field.name for field in dataclasses.fields(EnvConfig)}
    if env is None and saved["env"] is None:
        raise InputError(f"The env of {source} was made in Python, so it has to be given again.")
    if env not in (None, saved["env"]):
        names -= _OF_THE_ENV
    inherited = {name: saved[name] for name in names if name.lower() not in given}
    return saved["env"] if env is None else env, {**inherited, **settings}


def load_weights(model: Any, source: Path) -> None:
    """Networks are matched by name. One that the source lacks stays as it was built."""
    checkpoint = checkpoints.read_weights(source)
    theirs, ours = checkpoint["state_dict"], model.state_dict()
    for name in (name for name in ours if name in theirs):
        if ours[name].shape != theirs[name].shape:
            raise InputError(
                f"The weights of {source} do not fit: {name} has shape "
                f"{tuple(theirs[name].shape)} there, and {tuple(ours[name].shape)} here. The "
                "envs' spaces, and the settings that shape the networks, have to agree."
            )
    if unused := _owners(theirs.keys() - ours.keys()) & _owners(ours):
        raise InputError(
            f"The weights of {source} do not fit: its {', '.join(sorted(unused))} is built "
            "differently. The settings that shape the networks have to agree."
        )
    if not ours.keys() & theirs.keys() or ("scaler.mean" in theirs) != ("scaler.mean" in ours):
        raise InputError(
            f"The weights of {source} do not fit: it has other networks, or another normalize_obs."
        )
    model.load_state_dict(theirs, strict=False)
    say(f"Starting from the weights of {source}.")
    if fresh := ours.keys() - theirs.keys():
        say(f"Not in {source}, and so untrained: {', '.join(sorted(_owners(fresh, 2)))}.")
    states = unpack(checkpoint[KEY]["policy"])
    for state in states.values():
        if "pending" in state:  # steps of that run, which it had yet to count
            state["pending"] = np.zeros(0)
    model.load_policy_state({**model.policy_state(), **states})


def _owners(names: Any, depth: int = 1) -> set[str]:
    return {".".join(name.split(".")[:depth]) for name in names}


def _buffer_in(saved: dict[str, Any], source: Any) -> dict[str, Any]:
    buffer: dict[str, Any] = saved.get("training", {}).get("experience", {}).get("buffer")
    if not buffer or not buffer["added"]:
        raise InputError(
            f"{source} holds no replay. Only the last.ckpt of an algorithm with a buffer does."
        )
    return buffer


def write_replay(saved: dict[str, Any], path: Path, source: Any = "This model") -> int:
    """A checkpoint with nothing but the buffer, and what says how to read it."""
    buffer = _buffer_in(saved, source)
    about = {name: saved[name] for name in ("format", "settings", "spaces")}
    checkpoints.write({KEY: {**about, "training": {"experience": {"buffer": buffer}}}}, path)
    return len(unpack(buffer["columns"]["reward"]))


def prefill(model: Any, source: Path) -> None:
    saved = checkpoints.read_stored(source)[KEY]
    state, settings, config = unpack(_buffer_in(saved, source)), saved["settings"], model.config
    model.task.check_spaces(saved["spaces"], str(source))
    if saved["spaces"].get("masked") != model.task.spaces.get("masked"):
        raise InputError(f"Either both {source} and this run have action masks, or neither.")
    for name in _SHAPE_THE_DATA:
        if settings[name] != getattr(config, name):
            raise InputError(f"{source} was collected with {name}={text.inline(settings[name])}.")
    if settings["gamma"] != config.gamma:
        discount = state["columns"]["discount"]
        one_step = (discount == 0) | (discount == np.float32(settings["gamma"]))
        if settings["n_step"] > 1 or not one_step.all():
            raise InputError(
                f"{source} holds rewards summed over several steps with gamma="
                f"{settings['gamma']}, so this run needs the same gamma."
            )
        state["columns"]["discount"] = np.float32(config.gamma) * (discount > 0)
    buffer = model.buffer
    buffer.prefill(state)
    if len(buffer) < (count := len(state["columns"]["reward"])):
        say(f"buffer_size keeps the newest {len(buffer):,} of the {count:,} in {source}.")
    for start in range(0, len(buffer) if model.scaler.learns else 0, _CHUNK):
        slots = np.arange(start, min(start + _CHUNK, len(buffer)))
        model.scaler.observe(buffer.gather(slots, torch.ones(len(slots))).obs.numpy())
        model.scaler.refresh()

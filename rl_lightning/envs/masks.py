"""Action masks: true for each choice that is allowed, with a MultiDiscrete's side by side."""

from typing import Any

import numpy as np
from gymnasium import spaces

from rl_lightning.common.errors import InputError
from rl_lightning.settings.config import EnvConfig
from rl_lightning.specs import ActionSpec

KEY = "action_mask"


def apply_to(space: spaces.Space, config: EnvConfig) -> bool:
    return config.action_masks and isinstance(space, spaces.Discrete | spaces.MultiDiscrete)


def encode(mask: Any, spec: ActionSpec, may_be_empty: bool = False) -> np.ndarray:
    """Where `may_be_empty`, a mask that allows nothing stands for one that allows everything."""
    choices = spec.choices or (spec.size,)
    entries = np.concatenate(mask, axis=None) if spec.choices else np.asarray(mask).ravel()
    flat = entries.astype(bool)
    if len(flat) != sum(choices):
        raise InputError(f"An action mask should have {sum(choices)} entries, not {len(flat)}.")
    for part in np.split(flat, np.cumsum(choices[:-1])) if spec.choices else [flat]:
        if True not in part.tolist():  # quicker than `any`
            if not may_be_empty:
                raise InputError("An action mask allows no action, though the episode goes on.")
            part[:] = True
    return flat


def for_batch(mask: Any, spec: ActionSpec, count: int | None) -> np.ndarray:
    """The masks given to `predict`, for `count` observations or a single one."""
    if spec.kind not in ("discrete", "multi-discrete"):
        raise InputError(f"An action mask needs discrete actions, and these are {spec.kind}.")
    if count is not None and (len(mask) != count or np.isscalar(mask[0])):
        raise InputError(f"A batch of {count} observations needs {count} action masks.")
    return np.array([encode(one, spec) for one in ([mask] if count is None else mask)])


class Reader:
    """Takes the mask from an env's info. A step without one allows everything."""

    def __init__(self, space: spaces.Space, spec: ActionSpec, config: EnvConfig) -> None:
        self.spec, self.applies = spec, apply_to(space, config)
        self.everything = np.ones(sum(spec.choices) or spec.size, bool) if spec.masked else None

    def read(self, info: dict[str, Any], is_final: bool) -> np.ndarray | None:
        if not self.applies or info.get(KEY) is None:
            return self.everything
        if not self.spec.masked:
            raise InputError(
                f"The env gives an {KEY}, but gave none when the model was made. Return it from "
                "every reset, or set action_masks to false."
            )
        return encode(info[KEY], self.spec, may_be_empty=is_final)

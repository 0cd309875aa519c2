"""Whether anything could change, between two updates of a block, what a compiled update reads.

Dynamo's guards find such a change, at a quarter of the cost of a small step. It takes a user's
code to make one. So where none runs between updates, and the update reads nothing that an env
could share with it, the guards are asked only at the start of each block.
"""

import functools
from typing import Any

PRIVATE = r"""(?x)
    (\w+\()* (
        L\['batch'\]
      | L\['model'\] ( \)?$ | \.(config|_modules|_buffers|_parameters|__class__)\b )
      | L\['model'\] \.(named_optimizers|statistics|_targets|noisy_layers|distribution)\b
      | L\['model'\] \.(target_entropy|actor_is_due|targets_are_due)\b
      | G\['__import_(torch|rl_lightning)(_dot_|')
      | G\['(?!__import_)
      | .*\.__(kw)?defaults__
    )"""
"""Dynamo's names for the values that we made, or that are torch's."""

_INSIDE_THE_UPDATE = {
    *("update", "td_target", "td_error", "next_action", "next_q", "current_q", "reduce_target_q"),
    *("reduce_actor_q", "critic_loss", "actor_loss", "policy_loss", "value_loss", "priority"),
    *("update_critic", "actor_objective"),
}
_OUTSIDE_A_BLOCK = ("build_", "on_", "configure_", "__init__", "Config")


def is_sealed(model: Any) -> bool:
    """`model`'s class may be a variant, as long as it changes only the update itself."""
    ours = _our_names(type(model))
    parts = [*model.modules()][1:]
    objects = (model.exploration, model.experience, getattr(model, "buffer", None), *parts)
    return (
        ours is not None
        and not any(callable(value) for name, value in vars(model).items() if name in ours)
        and all(_is_ours(type(one)) for one in objects)
        and not any(p._forward_hooks or p._forward_pre_hooks or "forward" in vars(p) for p in parts)
    )


def _our_names(cls: type) -> set[str] | None:
    """None if the class replaces one that may run between updates."""
    ours = _names(tuple(base for base in cls.__mro__ if _is_ours(base)))
    replaced = (
        name
        for base in cls.__mro__
        if not _is_ours(base)
        for name, value in vars(base).items()
        if name in ours and hasattr(value, "__get__")
    )
    return None if any(replaced) else ours


@functools.cache
def _names(bases: tuple[type, ...]) -> set[str]:
    names = {name for base in bases for name in vars(base)} - _INSIDE_THE_UPDATE
    return {name for name in names if not name.startswith(_OUTSIDE_A_BLOCK)}


def _is_ours(cls: type) -> bool:
    libraries = ("rl_lightning", "torch", "pytorch_lightning", "lightning_fabric", "builtins")
    return cls.__module__.partition(".")[0] in libraries

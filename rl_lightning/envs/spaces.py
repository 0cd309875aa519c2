"""Gymnasium spaces as plain values, so that a checkpoint can predict without its env."""

import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from rl_lightning.common.errors import InputError

Keys = tuple[Any, ...]


def leaves(space: spaces.Space) -> list[Any]:
    """The spaces inside nested Dicts and Tuples, in order."""
    return [leaf for _, leaf in paths(space)]


def paths(space: spaces.Space, keys: Keys = ()) -> Iterator[tuple[Keys, spaces.Space]]:
    """Each of those, after the keys that lead to it."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, child in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from paths(child, (*keys, key))
    else:
        yield keys, space


def dotted(keys: Keys) -> str:
    return ".".join(map(str, keys))


def assemble(space: spaces.Space, leaf_value: Callable[[Keys], Any], keys: Keys = ()) -> Any:
    """A member of `space`, from the value of each leaf."""
    if isinstance(space, spaces.Dict):
        return {key: assemble(child, leaf_value, (*keys, key)) for key, child in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(assemble(child, leaf_value, (*keys, i)) for i, child in enumerate(space))
    return leaf_value(keys)


def pick(obs: Any, keys: Keys) -> Any:
    try:
        return functools.reduce(operator.getitem, keys, obs)
    except LookupError, TypeError:
        raise InputError(f"The observation lacks {dotted(keys)!r}, which its space has.") from None


def describe(space: spaces.Space) -> dict[str, Any]:
    arguments: dict[str, Any]
    match space:
        case spaces.Dict():
            return {"type": "Dict", "spaces": [[key, describe(s)] for key, s in space.items()]}
        case spaces.Tuple():
            return {"type": "Tuple", "spaces": [describe(child) for child in space]}
        case spaces.MultiBinary():
            return {"type": "MultiBinary", "n": np.array(space.n).tolist()}
        case spaces.Box():
            low, high = _compact(space.low), _compact(space.high)
            arguments = {"type": "Box", "low": low, "high": high, "shape": list(space.shape)}
        case spaces.Discrete():
            arguments = {"type": "Discrete", "n": int(space.n), "start": int(space.start)}
        case spaces.MultiDiscrete():
            nvec, start = space.nvec.tolist(), space.start.tolist()
            arguments = {"type": "MultiDiscrete", "nvec": nvec, "start": start}
        case _:
            raise InputError(
                f"{type(space).__name__} spaces are not supported. Wrap the env so that it uses "
                "Box, Discrete, MultiDiscrete or MultiBinary."
            )
    return {**arguments, "dtype": str(space.dtype)}


def _compact(bound: np.ndarray) -> Any:
    return bound.flat[0].item() if (bound == bound.flat[0]).all() else bound.tolist()


def rebuild(description: dict[str, Any]) -> spaces.Space:
    """Undo `describe`."""
    arguments = {key: value for key, value in description.items() if key != "type"}
    match description["type"]:
        case "Dict":  # given as pairs, which Gymnasium does not sort
            return spaces.Dict([(key, rebuild(child)) for key, child in arguments["spaces"]])
        case "Tuple":
            return spaces.Tuple(rebuild(child) for child in arguments["spaces"])
        case "Box":
            shape, dtype = tuple(arguments["shape"]), arguments["dtype"]
            low, high = (np.full(shape, arguments[end], dtype) for end in ("low", "high"))
            return spaces.Box(low, high, shape, dtype)
        case "Discrete" | "MultiDiscrete" | "MultiBinary" as name:
            return getattr(spaces, name)(**arguments)
    raise InputError(f"Unknown kind of space {description['type']!r}.")

"""Gymnasium spaces as plain values, so that a checkpoint can predict without its env."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from rl_lightning.errors import InputError


def leaves(space: spaces.Space) -> Iterator[spaces.Space]:
    """The spaces inside nested Dicts and Tuples, in order."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for child in space.values() if isinstance(space, spaces.Dict) else space:
            yield from leaves(child)
    else:
        yield space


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

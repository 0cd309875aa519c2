"""A network of plain layers on a few rows, in NumPy, whose calls cost a fifth of torch's."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from torch import nn

from rl_lightning.networks.continuous import DeterministicActor, GaussianActor
from rl_lightning.networks.discrete import Stream
from rl_lightning.networks.layers import Head
from rl_lightning.networks.policies import (
    LOG_STD_RANGE,
    FreeSpread,
    Orthogonal,
    OrthogonalHead,
    OutputSpread,
)
from rl_lightning.networks.renorm import BatchRenorm
from rl_lightning.networks.views import Views

MOST_PRODUCTS = 300_000
"""Multiply-adds in a layer. Beyond this, NumPy's library would start threads of its own."""
_ZERO, _LOWEST, _HIGHEST = (np.array(value, np.float32) for value in (0, *LOG_STD_RANGE))


class Shortcut:
    """Gives what a network does in eval mode, or None where only torch can say.

    It looks at the layers afresh in each call, so whatever has been done to them holds.
    """

    def __init__(self) -> None:
        self.view = Views()

    def __call__(self, layers: Iterable[Any], x: Any) -> np.ndarray | None:
        for layer in layers:
            if (rule := _RULES.get(type(layer))) is None:
                return None
            own = layer.__dict__
            if own["_forward_hooks"] or own["_forward_pre_hooks"] or "forward" in own:
                return None
            if (x := rule(self, own, x)) is None:
                return None
        return x


# Each rule is given a layer's attributes, since a module is slow to find them.
Layer = dict[str, Any]


def _chain(run: Shortcut, layer: Layer, x: np.ndarray) -> np.ndarray | None:
    return run(layer["_modules"].values(), x)


def _stream(run: Shortcut, layer: Layer, x: np.ndarray) -> np.ndarray | None:
    output = _chain(run, layer, x)
    return None if output is None else output.reshape(-1, *layer["shape"])


def _linear(run: Shortcut, layer: Layer, x: np.ndarray) -> np.ndarray | None:
    weight, bias = layer["_parameters"]["weight"], layer["_parameters"]["bias"]
    if bias is None or len(x) * (matrix := run.view(weight)).size > MOST_PRODUCTS:
        return None
    return x.dot(matrix.T) + run.view(bias)


def _batch_norm(run: Shortcut, layer: Layer, x: np.ndarray) -> np.ndarray | None:
    if not (layer["affine"] and layer["track_running_stats"]):
        return None
    weight, bias = map(run.view, layer["_parameters"].values())
    mean, variance, _ = map(run.view, layer["_buffers"].values())
    return (x - mean) * (weight / np.sqrt(variance + layer["eps"])) + bias


def _free_spread(run: Shortcut, layer: Layer, x: np.ndarray) -> np.ndarray:
    return np.concatenate([x, run.view(layer["_parameters"]["log_std"]).repeat(len(x), 0)], 1)


def _output_spread(run: Shortcut, layer: Layer, x: np.ndarray) -> np.ndarray:
    size = x.shape[1] // 2
    log_std = np.minimum(np.maximum(x[:, size:] + layer["initial"], _LOWEST), _HIGHEST)
    return np.concatenate([x[:, :size], log_std], 1)


_RULES: dict[type, Callable[[Shortcut, Layer, np.ndarray], np.ndarray | None]] = {
    **dict.fromkeys((nn.Sequential, DeterministicActor, GaussianActor), _chain),
    **dict.fromkeys((nn.Linear, Head, Orthogonal, OrthogonalHead), _linear),
    **dict.fromkeys((nn.BatchNorm1d, BatchRenorm), _batch_norm),
    Stream: _stream,
    FreeSpread: _free_spread,
    OutputSpread: _output_spread,
    nn.ReLU: lambda _, __, x: np.maximum(x, _ZERO),
    nn.Tanh: lambda _, __, x: np.tanh(x),
}
"""By exact class, since a subclass may do anything."""

"""A network of plain layers on a few rows, in NumPy, whose calls cost a fifth of torch's."""

import functools
import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from torch import nn

from rl_lightning.networks.continuous import DeterministicActor, GaussianActor
from rl_lightning.networks.discrete import DuelingNetwork, Stream, dueling_q
from rl_lightning.networks.layers import Head
from rl_lightning.networks.noisy import NoisyHead, NoisyLinear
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


def _noisy(run: Shortcut, layer: Layer, x: np.ndarray) -> np.ndarray | None:
    if (mean := _linear(run, layer, x)) is None or not layer["use_noise"]:
        return mean
    weight, bias = (run.view(layer["_parameters"][n]) for n in ("weight_sigma", "bias_sigma"))
    noise, inputs = run.view(layer["_buffers"]["noise"]), x.shape[1]
    return mean + ((x * noise[:, :inputs]).dot(weight.T) + bias) * noise[:, inputs:]


def _convolution(run: Shortcut, layer: Layer, x: np.ndarray) -> np.ndarray | None:
    weight, bias = layer["_parameters"]["weight"], layer["_parameters"]["bias"]
    is_plain = (layer["padding"], layer["dilation"], layer["groups"]) == ((0, 0), (1, 1), 1)
    if bias is None or not is_plain:
        return None
    filters = run.view(weight)
    if x.size * filters[:, 0].size > MOST_PRODUCTS:
        return None
    patches, sides = _patches(x.shape[1:], layer["kernel_size"], layer["stride"])
    maps = filters.reshape(len(filters), -1) @ x.reshape(len(x), -1).take(patches, 1)
    return (maps + run.view(bias).T).reshape(len(x), -1, *sides)


@functools.cache
def _patches(shape: tuple[int, ...], kernel: Any, stride: Any) -> tuple[np.ndarray, Any]:
    """Where in a flat image each window is, (channels * kernel, windows), and how they lie."""
    windows = sliding_window_view(np.arange(math.prod(shape)).reshape(shape), kernel, (1, 2))
    windows = windows[:, :: stride[0], :: stride[1]].transpose(0, 3, 4, 1, 2)
    return windows.reshape(-1, math.prod(windows.shape[3:])), windows.shape[3:]


def _flatten(_: Shortcut, layer: Layer, x: np.ndarray) -> np.ndarray | None:
    return x.reshape(len(x), -1) if (layer["start_dim"], layer["end_dim"]) == (1, -1) else None


def _dueling(run: Shortcut, layer: Layer, x: np.ndarray) -> np.ndarray | None:
    trunk, *streams = (layer["_modules"][name] for name in ("trunk", "value", "advantage"))
    if (features := run([trunk], x)) is None:
        return None
    value, advantage = (run([stream], features) for stream in streams)
    return None if value is None or advantage is None else dueling_q(value, advantage)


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
    **dict.fromkeys((NoisyLinear, NoisyHead), _noisy),
    Stream: _stream,
    DuelingNetwork: _dueling,
    nn.Conv2d: _convolution,
    nn.Flatten: _flatten,
    FreeSpread: _free_spread,
    OutputSpread: _output_spread,
    nn.ReLU: lambda _, __, x: np.maximum(x, _ZERO),
    nn.Tanh: lambda _, __, x: np.tanh(x),
}
"""By exact class, since a subclass may do anything."""

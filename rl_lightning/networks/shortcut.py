"""A stack of plain layers on a few rows, in NumPy, whose calls cost a fifth of torch's."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rl_lightning.networks.layers import Head
from rl_lightning.networks.policies import Orthogonal, OrthogonalHead

MOST_PRODUCTS = 100_000
"""Multiply-adds in a layer. Beyond this, NumPy's library would start threads of its own."""
_LINEAR = (nn.Linear, Head, Orthogonal, OrthogonalHead)


class Shortcut:
    """Looks at the layers afresh in each call, so whatever has been done to them holds."""

    def __init__(self) -> None:
        self._views: dict[int, np.ndarray] = {}

    def __call__(self, layers: nn.Sequential, x: np.ndarray) -> np.ndarray:
        """From the first layer that is of another class, or has hooks, torch takes over."""
        rest: list[Any] = list(layers._modules.values())
        if layers._forward_hooks or layers._forward_pre_hooks:
            rest = [layers]
        while rest and (result := self._apply(rest[0], x)) is not None:
            x = result
            del rest[0]
        if not rest:
            return x
        output = torch.from_numpy(x)
        for layer in rest:
            output = layer(output)
        return output.numpy(force=True)

    def _apply(self, layer: nn.Module, x: np.ndarray) -> np.ndarray | None:
        if layer._forward_hooks or layer._forward_pre_hooks:
            return None
        if type(layer) is nn.Tanh:
            return np.tanh(x)
        if type(layer) not in _LINEAR or layer._parameters["bias"] is None:
            return None
        weight, bias = map(self._view, layer._parameters.values())
        return x.dot(weight.T) + bias if len(x) * weight.size <= MOST_PRODUCTS else None

    def _view(self, parameter: Tensor | None) -> np.ndarray:
        """A view keeps its memory alive, so no other tensor can come to have its address."""
        assert parameter is not None
        address = parameter.data_ptr()
        if address not in self._views:
            if len(self._views) > 100:
                self._views.clear()
            self._views[address] = parameter.detach().numpy()
        return self._views[address]

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A copy starts empty: copied views would not be views."""
        return type(self), ()

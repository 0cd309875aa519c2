"""Eval mode, float32 and no gradient, cheaply enough for every env step."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import nn

_MODELESS = ("linear", "activation", "conv", "container", "flatten")
_OUR_MODELESS = ("continuous", "discrete", "encoders", "layers", "noisy", "policies", "scaling")
_WITHOUT_MODE = {
    *(f"torch.nn.modules.{name}" for name in _MODELESS),
    *(f"rl_lightning.networks.{name}" for name in _OUR_MODELESS),
}
"""Where the classes live whose `forward` never reads `training`, but for these two."""
_EXCEPTIONS = (nn.RReLU, nn.MultiheadAttention)


class Inference:
    """`eval()` and `train()` would cost more than a small actor."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._in_train_mode: list[dict[str, Any]] | None = None
        self._undo: list[tuple[Any, ...]] = []

    def _find(self) -> list[dict[str, Any]]:
        return [vars(m) for m in self._model.modules() if m.training and _may_have_modes(m)]

    @contextmanager
    def repeated(self) -> Iterator[None]:
        """Inside, the modules are looked for only once."""
        before, self._in_train_mode = self._in_train_mode, self._find()
        try:
            yield
        finally:
            self._in_train_mode = before

    def __enter__(self) -> None:
        modules, device = self._in_train_mode, self._model._device.type
        if modules is None or self._undo:
            modules = self._find()
        autocast = torch.is_autocast_enabled(device)
        self._undo.append((modules, torch.is_grad_enabled(), device, autocast))
        torch._C._set_grad_enabled(False)
        if autocast:
            torch.set_autocast_enabled(device, False)
        for attributes in modules:
            attributes["training"] = False

    def __exit__(self, *_: object) -> None:
        modules, grad, device, autocast = self._undo.pop()
        torch._C._set_grad_enabled(grad)
        if autocast:
            torch.set_autocast_enabled(device, True)
        for attributes in modules:
            attributes["training"] = True


def _may_have_modes(module: nn.Module) -> bool:
    """Writing to the others would make Dynamo's guards look through them at every update."""
    return type(module).__module__ not in _WITHOUT_MODE or isinstance(module, _EXCEPTIONS)

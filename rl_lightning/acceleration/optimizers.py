"""A step of a real torch optimizer in a form that can be traced, since `step()` cannot be."""

import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer

LARGE = 30_000
_UNSUPPORTED = ("amsgrad", "maximize", "differentiable", "momentum")


def obstacle(optimizer: Optimizer) -> str | None:
    """Why this optimizer's step would not be the same in a graph, if it would not."""
    if type(optimizer) not in _RULES:
        return f"the optimizer {type(optimizer).__name__} is not Adam, AdamW or SGD"
    if optimizer._optimizer_step_pre_hooks or optimizer._optimizer_step_post_hooks:
        return "an optimizer has step hooks"
    for group in optimizer.param_groups:
        if option := next((name for name in _UNSUPPORTED if group.get(name)), None):
            return f"{type(optimizer).__name__} has {option} set"
        on_gpu = group["params"][0].device.type != "cpu"
        if on_gpu and "betas" in group and not (group["fused"] or group["capturable"]):
            return "on a GPU, Adam needs fused=True"
        if any(p._backward_hooks or p._post_accumulate_grad_hooks for p in group["params"]):
            return "a parameter has gradient hooks"
    return None


class _SGD:
    """Parameters from one of an optimizer's `param_groups`, with its learning rate as a tensor."""

    def __init__(self, optimizer: Optimizer, parameters: list[Tensor]) -> None:
        self.parameters = parameters
        self.sizes = tuple(parameter.numel() for parameter in self.parameters)
        self.lr = self.parameters[0].new_zeros(())
        self.lr_value: float | None = None

    def read(self, group: dict[str, Any]) -> None:
        if group["lr"] != self.lr_value:
            self.lr_value = float(group["lr"])
            self.lr.fill_(self.lr_value)
        self.weight_decay = group["weight_decay"]

    def flatten(self, tensors: Sequence[Tensor | None]) -> Tensor:
        pairs = zip(tensors, self.sizes, strict=True)
        return torch.cat([self.lr.new_zeros(n) if t is None else t.flatten() for t, n in pairs])

    def step(self, gradient: Tensor, live: list[bool]) -> None:
        """A parameter without a gradient is left as it is."""
        for parameter, part, alive in zip(
            self.parameters, gradient.split(self.sizes), live, strict=True
        ):
            if alive:
                parameter.sub_(self.lr * (part.view_as(parameter) + self.weight_decay * parameter))


class _Adam(_SGD):
    """Each kind of state is one flat tensor, of which the optimizer keeps views.

    Every tensor that a graph takes costs time at each call.
    """

    def __init__(self, optimizer: Optimizer, parameters: list[Tensor]) -> None:
        super().__init__(optimizer, parameters)
        self.steps = self.lr.new_zeros(len(self.sizes))
        self.mean, self.square = (self.lr.new_zeros(sum(self.sizes)) for _ in range(2))
        parts = (self.steps.unbind(), self.mean.split(self.sizes), self.square.split(self.sizes))
        for parameter, step, mean, square in zip(self.parameters, *parts, strict=True):
            state = optimizer.state[parameter]
            views = (step, mean.view_as(parameter), square.view_as(parameter))
            for name, view in zip(("step", "exp_avg", "exp_avg_sq"), views, strict=True):
                state[name] = view.copy_(state[name]) if name in state else view

    def read(self, group: dict[str, Any]) -> None:
        super().read(group)
        self.betas, self.eps = group["betas"], group["eps"]
        self.decoupled = group["decoupled_weight_decay"]

    def step(self, gradient: Tensor, live: list[bool]) -> None:
        """Kingma and Ba 2015, algorithm 1."""
        beta1, beta2 = self.betas
        if self.weight_decay and not self.decoupled:
            gradient = gradient + self.weight_decay * self.flatten(self.parameters)
        moves: Any = 1
        if not all(live):
            pairs = zip(self.parameters, live, strict=True)
            moves = self.flatten([torch.ones_like(p) if alive else None for p, alive in pairs])
        self.steps.add_(1 if all(live) else self.steps.new_tensor(live))
        self.mean.lerp_(gradient, moves * (1 - beta1))
        self.square.lerp_(gradient * gradient, moves * (1 - beta2))
        # Stacking makes the compiler store these, instead of taking a power for every weight.
        rate, unbias = torch.stack(
            [self.lr / (1 - beta1**self.steps), (1 - beta2**self.steps).rsqrt()]
        )
        means, squares = self.mean.split(self.sizes), self.square.split(self.sizes)
        for index, parameter in enumerate(self.parameters):
            if live[index]:
                if self.weight_decay and self.decoupled:
                    parameter.mul_(1 - self.lr * self.weight_decay)
                spread = squares[index].sqrt() * unbias[index] + self.eps
                change = rate[index] * means[index] / spread
                parameter.sub_(change.view_as(parameter))


_RULES = {torch.optim.SGD: _SGD, torch.optim.Adam: _Adam, torch.optim.AdamW: _Adam}


def _bundles(parameters: list[Tensor]) -> list[list[Tensor]]:
    """A large tensor goes alone: copying its gradient would cost more than its own arguments."""
    small = [parameter for parameter in parameters if parameter.numel() < LARGE]
    large = [[parameter] for parameter in parameters if parameter.numel() >= LARGE]
    return [small, *large] if small else large


class Traceable:
    """Shares the optimizer's state, so checkpoints and eager steps see the same numbers."""

    def __init__(self, optimizer: Optimizer) -> None:
        self.optimizer = optimizer
        self.groups: list[_SGD] = []
        self._origins: list[int] = []
        """For each of those, which of the optimizer's `param_groups` it is from."""
        self._views: list[Tensor] = []

    def _state_tensors(self) -> list[Tensor]:
        return [tensor for state in self.optimizer.state.values() for tensor in state.values()]

    def sync(self) -> None:
        """Outside the graph: pick up whatever was done to the optimizer since the last update."""
        optimizer, tensors = self.optimizer, self._state_tensors()
        if (
            len({*self._origins}) != len(optimizer.param_groups)
            or len(self._views) != len(tensors)
            or not all(map(operator.is_, self._views, tensors, strict=True))
        ):
            self.groups, self._origins = [], []
            for origin, group in enumerate(optimizer.param_groups):
                for bundle in _bundles(group["params"]):
                    self.groups.append(_RULES[type(optimizer)](optimizer, bundle))
                    self._origins.append(origin)
            self._views = self._state_tensors()
            optimizer._opt_called = True  # type: ignore[attr-defined]  # LR schedulers check it
        self.read()

    def read(self) -> None:
        """Pick up only the options, such as the learning rate."""
        for group, origin in zip(self.groups, self._origins, strict=True):
            group.read(self.optimizer.param_groups[origin])

    def minimize(self, loss: Tensor, max_norm: float | None) -> Tensor:
        """Inside the graph: differentiate, clip and step. Returns the norm before clipping."""
        trained = [p for group in self.groups for p in group.parameters if p.requires_grad]
        found = list(torch.autograd.grad(loss, trained, allow_unused=True))
        by_group = [
            [found.pop(0) if p.requires_grad else None for p in group.parameters]
            for group in self.groups
        ]
        with torch.no_grad():
            flat = [group.flatten(part) for group, part in zip(self.groups, by_group, strict=True)]
            norm = torch.stack([gradient.square().sum() for gradient in flat]).sum().sqrt()
            for group, gradient, part in zip(self.groups, flat, by_group, strict=True):
                if max_norm is not None:
                    gradient = gradient * (max_norm / (norm + 1e-6)).clamp(max=1)
                group.step(gradient, [tensor is not None for tensor in part])
        return norm

"""A step of a real `torch.optim.Adam` in a form that can be traced, since `step()` cannot be."""

import operator
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer

_UNSUPPORTED = ("amsgrad", "maximize", "differentiable")


def obstacle(optimizer: Optimizer) -> str | None:
    """Why this optimizer's step would not be the same in a graph, if it would not."""
    if type(optimizer) not in (torch.optim.Adam, torch.optim.AdamW):
        return f"the optimizer {type(optimizer).__name__} is neither Adam nor AdamW"
    if optimizer._optimizer_step_pre_hooks or optimizer._optimizer_step_post_hooks:
        return "an optimizer has step hooks"
    for group in optimizer.param_groups:
        if option := next((name for name in _UNSUPPORTED if group.get(name)), None):
            return f"Adam has {option}=True"
        if any(p._backward_hooks or p._post_accumulate_grad_hooks for p in group["params"]):
            return "a parameter has gradient hooks"
    return None


class _Group:
    """One of the optimizer's `param_groups`, with its learning rate as a tensor."""

    def __init__(self, optimizer: Optimizer, group: dict[str, Any]) -> None:
        self.parameters = list(group["params"])
        self.states = [optimizer.state[parameter] for parameter in self.parameters]
        self.lr = torch.zeros((), device=self.parameters[0].device)
        self.lr_value: float | None = None
        for parameter, state in zip(self.parameters, self.states, strict=True):
            if not state:
                on_device = group["fused"] or group["capturable"]
                state["step"] = torch.zeros((), device=parameter.device if on_device else "cpu")
                state["exp_avg"] = torch.zeros_like(parameter)
                state["exp_avg_sq"] = torch.zeros_like(parameter)

    def read(self, group: dict[str, Any]) -> None:
        if group["lr"] != self.lr_value:
            self.lr_value = float(group["lr"])
            self.lr.fill_(self.lr_value)
        self.betas, self.eps = group["betas"], group["eps"]
        self.weight_decay, self.decoupled = group["weight_decay"], group["decoupled_weight_decay"]

    def step(self, gradients: list[Tensor | None]) -> None:
        """Kingma and Ba 2015, algorithm 1."""
        beta1, beta2 = self.betas
        live = [
            (parameter, state, gradient)
            for parameter, state, gradient in zip(self.parameters, self.states, gradients, strict=True)
            if gradient is not None
        ]
        if not live:
            return
        t = torch.stack([state["step"].add_(1) for _, state, _ in live]).to(self.lr.device)
        # Stacking makes the compiler store these, instead of taking a power for every weight.
        step_sizes, scales = torch.stack([self.lr / (1 - beta1**t), (1 - beta2**t).rsqrt()])
        for index, (parameter, state, gradient) in enumerate(live):
            if self.weight_decay and self.decoupled:
                parameter.mul_(1 - self.lr * self.weight_decay)
            elif self.weight_decay:
                gradient = gradient + self.weight_decay * parameter
            mean = state["exp_avg"].lerp_(gradient, 1 - beta1)
            square = state["exp_avg_sq"].lerp_(gradient * gradient, 1 - beta2)
            parameter.sub_(step_sizes[index] * mean / (square.sqrt() * scales[index] + self.eps))


class TraceableAdam:
    """Works on the optimizer's own state, so checkpoints and eager steps see the same numbers."""

    def __init__(self, optimizer: Optimizer) -> None:
        self.optimizer = optimizer
        self.groups: list[_Group] = []
        self._states: list[Any] = []

    def sync(self) -> None:
        """Outside the graph: pick up whatever was done to the optimizer since the last update."""
        optimizer = self.optimizer
        states = optimizer.state.values()
        if (
            len(self.groups) != len(optimizer.param_groups)
            or len(self._states) != len(states)
            or not all(map(operator.is_, self._states, states))
            or not all(states)
        ):
            self.groups = [_Group(optimizer, group) for group in optimizer.param_groups]
            self._states = list(optimizer.state.values())
        for ours, theirs in zip(self.groups, optimizer.param_groups, strict=True):
            ours.read(theirs)
        optimizer._opt_called = True  # type: ignore[attr-defined]  # LR schedulers look for this

    def minimize(self, loss: Tensor, max_norm: float | None) -> Tensor:
        """Inside the graph: differentiate, clip and step. Returns the norm before clipping."""
        trained = [p for group in self.groups for p in group.parameters if p.requires_grad]
        gradients: list[Any] = list(torch.autograd.grad(loss, trained, allow_unused=True))
        with torch.no_grad():
            norm = torch.stack([g.square().sum() for g in gradients if g is not None]).sum().sqrt()
            if max_norm is not None:
                factor = (max_norm / (norm + 1e-6)).clamp(max=1)
                gradients = [None if g is None else g * factor for g in gradients]
            for group in self.groups:
                group.step([gradients.pop(0) if p.requires_grad else None for p in group.parameters])
        return norm

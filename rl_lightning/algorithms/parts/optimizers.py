"""An algorithm's optimizers, by name."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pytorch_lightning as pl
import torch
from torch import Tensor
from torch.optim import Optimizer

from rl_lightning.acceleration.optimizers import Traceable, obstacle
from rl_lightning.common.errors import suggestion
from rl_lightning.common.ranks import ranks

LR_SETTING = "lr_setting"
"""In a parameter group: the name of the setting that its learning rate follows."""
_LR_APPLIED = "lr_setting_value"
"""In a parameter group: that setting's last value. Until it changes, a rate set by hand holds."""


class NamedOptimizer:
    def __init__(self, name: str, optimizer: Optimizer, stepper: Any = None) -> None:
        self.name, self.optimizer = name, optimizer
        self.stepper = stepper
        """Lightning's wrapper, which applies the precision plugin and counts `global_step`."""
        self.traceable = Traceable(optimizer)

    def parameters(self) -> list[Tensor]:
        return [p for group in self.optimizer.param_groups for p in group["params"]]

    def minimize(self, loss: Tensor, max_norm: float | None, module: pl.LightningModule) -> Tensor:
        """The eager step. Returns the gradient's norm before clipping."""
        trained = [parameter for parameter in self.parameters() if parameter.requires_grad]
        for parameter in self.parameters():
            parameter.grad = None
        scale = 1.0
        if self.stepper is None:
            loss.backward(inputs=trained)
        else:
            with ranks.unsynchronised():
                module.manual_backward(loss, inputs=trained)
            if module.trainer.scaler is not None:  # it unscales later, in the step
                scale = module.trainer.scaler.get_scale()
        gradients = [parameter.grad for parameter in trained if parameter.grad is not None]
        ranks.average(gradients)
        norm = torch.linalg.vector_norm(torch.stack(torch._foreach_norm(gradients))) / scale
        if max_norm is not None:
            torch.nn.utils.clip_grads_with_norm_(trained, max_norm, norm)
        (self.stepper or self.optimizer).step()
        return norm


class Optimizers:
    """Built on first use, when a subclass's `__init__` has made its networks too."""

    def __init__(self, build: Callable[[], Mapping[str, Optimizer]]) -> None:
        self._build = build
        self._by_name: dict[str, NamedOptimizer] = {}
        self.is_synced = False
        """Whether `sync` has been called since we ourselves last changed an optimizer."""

    def _named(self) -> dict[str, NamedOptimizer]:
        if not self._by_name:
            for name, optimizer in self._build().items():
                self._by_name[name] = NamedOptimizer(name, optimizer)
                for index, group in enumerate(optimizer.param_groups):
                    group.setdefault("name", f"{name}-{index}" if index else name)
                    group[_LR_APPLIED] = group["lr"]
        return self._by_name

    def __getitem__(self, key: str | Optimizer) -> NamedOptimizer:
        by_name = self._named()
        if isinstance(key, str):
            if key not in by_name:
                raise KeyError(f"build_optimizers made no {key!r}.{suggestion(key, by_name)}")
            return by_name[key]
        for named in by_name.values():
            if key is named.optimizer or key is named.stepper:
                return named
        raise KeyError("Return this optimizer from build_optimizers, so that it is saved too.")

    def all(self) -> list[Optimizer]:
        return [named.optimizer for named in self._named().values()]

    def attach(self, trainer: pl.Trainer) -> None:
        """Take up the Trainer's optimizers, which `configure_optimizers` may have swapped."""
        if not self._named():
            return  # Lightning has put in a stand-in
        names = {named.parameters()[0]: name for name, named in self._named().items()}
        steppers = trainer.strategy._lightning_optimizers
        for index, (optimizer, stepper) in enumerate(
            zip(trainer.optimizers, steppers, strict=True)
        ):
            owned = NamedOptimizer("", optimizer).parameters()
            name = next((names.pop(p) for p in owned if p in names), f"optimizer_{index}")
            self._by_name[name] = NamedOptimizer(name, optimizer, stepper)

    def follow(self, value_of: Callable[[str], float]) -> None:
        """Give new values of settings to the learning rates that follow them."""
        for named in self._by_name.values():
            for group in named.optimizer.param_groups:
                if LR_SETTING in group:
                    value = value_of(group[LR_SETTING])
                    if value != group.get(_LR_APPLIED):
                        group["lr"] = group[_LR_APPLIED] = value
            if self.is_synced:
                named.traceable.read()

    def forget(self, parameters: Iterable[Tensor]) -> None:
        """Drop the optimizers' memory of these parameters."""
        self.is_synced = False
        for parameter in parameters:
            for optimizer in self.all():
                optimizer.state.pop(parameter, None)

    def obstacle(self) -> str | None:
        return next(filter(None, map(obstacle, self.all())), None)

    def sync(self) -> None:
        for named in self._by_name.values():
            named.traceable.sync()
        self.is_synced = True

    def state(self) -> list[Tensor]:
        """The optimizers' tensors. Adam's are made now, if it has yet to step."""
        if self.obstacle() is None:
            self.sync()
        states = [state for optimizer in self.all() for state in optimizer.state.values()]
        return [value for state in states for value in state.values() if isinstance(value, Tensor)]

    def detach(self) -> None:
        """Step without the Trainer from now on."""
        for named in self._by_name.values():
            named.stepper = None

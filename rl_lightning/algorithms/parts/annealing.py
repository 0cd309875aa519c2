"""Settings that may follow a schedule, as tensors."""

from typing import TYPE_CHECKING, Any

import torch
from torch import nn

from rl_lightning.settings.fields import annealed_names
from rl_lightning.settings.schedule import Schedule, value_at


class Annealed(nn.Module):
    """A 0-d tensor for each setting that takes a schedule: it changes without a recompile.

    The values follow from the config and the step count, so they need no saving.
    """

    def __init__(self, config: Any) -> None:
        super().__init__()
        self._values: dict[str, float | None] = dict.fromkeys(annealed_names(type(config)))
        for name in self._values:
            self.register_buffer(name, torch.zeros(()), persistent=False)
        self._last: list[Any] = [None, None, ()]
        """The config and the step that the values are for, and the names with schedules."""
        self.refresh(config, 0)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> torch.Tensor: ...

    def refresh(self, config: Any, env_steps: int) -> bool:
        """Bring the tensors up to date, and say whether any changed."""
        last_config, last_steps, names = self._last
        if config is not last_config:
            names = tuple(self._values)
            scheduled = [name for name in names if isinstance(getattr(config, name), Schedule)]
            self._last[:] = config, env_steps, scheduled
        elif env_steps == last_steps:
            return False
        changed, self._last[1] = False, env_steps
        for name in names:
            old = self._values[name]
            value = value_at(getattr(config, name), env_steps, config.steps)
            if value != old and value is not None:
                changed, self._values[name] = True, value
                self._buffers[name].fill_(value)  # type: ignore[union-attr]
        return changed

"""Settings that may follow a schedule, as tensors."""

from typing import TYPE_CHECKING, Any

import torch
from torch import nn

from rl_lightning.settings.fields import annealed_names
from rl_lightning.settings.schedule import value_at


class Annealed(nn.Module):
    """A 0-d tensor for each setting that takes a schedule: it changes without a recompile.

    The values follow from the config and the step count, so they need no saving.
    """

    def __init__(self, config: Any) -> None:
        super().__init__()
        self._values: dict[str, float | None] = dict.fromkeys(annealed_names(type(config)))
        for name in self._values:
            self.register_buffer(name, torch.zeros(()), persistent=False)
        self.refresh(config, 0)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> torch.Tensor: ...

    def refresh(self, config: Any, env_steps: int) -> bool:
        """Bring the tensors up to date, and say whether any changed."""
        changed = False
        for name, old in self._values.items():
            value = value_at(getattr(config, name), env_steps, config.steps)
            if value != old and value is not None:
                changed, self._values[name] = True, value
                self._buffers[name].fill_(value)  # type: ignore[union-attr]
        return changed

"""What a Q network says about a return: its mean, or its distribution.

Both classes answer the same questions, so that DQN need not ask which one it has.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rl_lightning.common.ranks import ranks
from rl_lightning.data.returns import RunningReturns
from rl_lightning.envs.player import Step
from rl_lightning.functional.categorical import project
from rl_lightning.functional.targets import bootstrap

MARGIN = 0.1


class MeanReturn(nn.Module):
    """One output per action, trained with the Huber loss, or half the squared error."""

    shape: tuple[int, ...] = ()

    def __init__(self, huber_delta: float | None) -> None:
        super().__init__()
        self.delta = huber_delta

    def observe(self, steps: Sequence[Step]) -> None:
        pass

    def mean(self, output: Any) -> Any:
        return output

    def target(self, reward: Tensor, discount: Tensor, next_output: Tensor) -> Tensor:
        return bootstrap(reward, discount, next_output)

    def loss(self, output: Tensor, target: Tensor) -> Tensor:
        if self.delta is None:
            return 0.5 * (output - target).square()
        return functional.huber_loss(output, target, reduction="none", delta=self.delta)

    def priority(self, loss: Tensor) -> Tensor:
        """|TD error|, by undoing the loss."""
        error = (2 * loss).sqrt()
        if self.delta is None:
            return error
        return torch.where(error < self.delta, error, loss / self.delta + self.delta / 2)


class CategoricalReturn(nn.Module):
    """Logits over evenly spaced returns, the atoms (Bellemare et al. 2017)."""

    atoms: Tensor

    def __init__(self, config: Any) -> None:
        super().__init__()
        self.shape, self.v_min, self.v_max = (config.atoms,), config.v_min, config.v_max
        self.running = RunningReturns(config.num_envs, config.gamma)
        self.seen = [0.0, 0.0]
        """The lowest and the highest return so far."""
        self.register_buffer("atoms", torch.empty(config.atoms))
        self._spread_atoms()

    def observe(self, steps: Sequence[Step]) -> None:
        """A return beyond the atoms is learned as a smaller one, so they move out to cover it.

        Stretching them changes no greedy action, and stops once the best returns have been seen.
        """
        if self.v_min is None or self.v_max is None:
            values = [*self.seen, *self.running.push(steps), *(step.reward for step in steps)]
            values = [value for part in ranks.gather(values) for value in part]
            if self.seen != [min(values), max(values)]:
                self.seen = [min(values), max(values)]
                self._spread_atoms()

    def python_state(self) -> dict[str, Any]:
        return {"seen": self.seen, "carried": list(self.running.carried)}

    def load_python_state(self, state: dict[str, Any]) -> None:
        self.seen = state["seen"]
        self.running.restore(state["carried"])

    def _spread_atoms(self) -> None:
        given = [end for end in (self.v_min, self.v_max) if end is not None]
        low, high = min(*self.seen, *given), max(*self.seen, *given)
        margin = MARGIN * (high - low) or 1.0
        low = low - margin if self.v_min is None else self.v_min
        high = high + margin if self.v_max is None else self.v_max
        self.atoms.copy_(torch.linspace(low, high, len(self.atoms)))

    def mean(self, output: Any) -> Any:
        """Of a tensor, or in acting of an array."""
        if isinstance(output, np.ndarray):
            odds = np.exp(output - output.max(-1, keepdims=True))
            return odds @ self.atoms.numpy(force=True) / odds.sum(-1)
        return (output.softmax(-1) * self.atoms).sum(-1)

    def target(self, reward: Tensor, discount: Tensor, next_output: Tensor) -> Tensor:
        """Probabilities, (B, atoms)."""
        shifted = bootstrap(reward, discount, self.atoms.expand_as(next_output))
        return project(shifted, next_output.softmax(-1), self.atoms)

    def loss(self, output: Tensor, target: Tensor) -> Tensor:
        """KL(target || prediction), which has the gradient of the cross-entropy."""
        return (torch.xlogy(target, target) - target * output.log_softmax(-1)).sum(-1)

    def priority(self, loss: Tensor) -> Tensor:
        return loss

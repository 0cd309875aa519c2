"""Action distributions, as functions of an actor's output (B, outputs).

`torch.distributions` builds and checks an object per call, which costs more than a small actor.
Drawing happens at every env step, so it is done in NumPy.
"""

import math
from typing import Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from rl_lightning.functional.targets import select
from rl_lightning.specs import ActionSpec

HALF_LOG_TWO_PI = 0.5 * math.log(2 * math.pi)


class Distribution(Protocol):
    """`log_prob`, `entropy` and `kl` give one value per sample."""

    def log_prob(self, output: Tensor, action: Tensor) -> Tensor: ...

    def entropy(self, output: Tensor) -> Tensor: ...

    def kl(self, old: Tensor, new: Tensor) -> Tensor:
        """KL(old || new)."""

    def mode(self, output: Tensor) -> Tensor: ...

    def draw(self, output: np.ndarray, rng: np.random.Generator) -> np.ndarray: ...


class Softmax:
    """The output holds logits."""

    def log_prob(self, output: Tensor, action: Tensor) -> Tensor:
        return select(output.log_softmax(-1), action)

    def entropy(self, output: Tensor) -> Tensor:
        return -(output.softmax(-1) * output.log_softmax(-1)).sum(-1)

    def kl(self, old: Tensor, new: Tensor) -> Tensor:
        return (old.softmax(-1) * (old.log_softmax(-1) - new.log_softmax(-1))).sum(-1)

    def mode(self, output: Tensor) -> Tensor:
        return output.argmax(-1)

    def draw(self, output: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return (output + rng.gumbel(size=output.shape)).argmax(-1)  # the Gumbel-max trick


class MultiSoftmax:
    """An independent softmax for each entry of the action, their logits side by side."""

    def __init__(self, choices: tuple[int, ...]) -> None:
        self.one = Softmax()
        self.parts = [slice(sum(choices[:i]), sum(choices[: i + 1])) for i in range(len(choices))]

    def log_prob(self, output: Tensor, action: Tensor) -> Tensor:
        terms = [self.one.log_prob(output[:, p], action[:, i]) for i, p in enumerate(self.parts)]
        return torch.stack(terms).sum(0)

    def entropy(self, output: Tensor) -> Tensor:
        return torch.stack([self.one.entropy(output[:, part]) for part in self.parts]).sum(0)

    def kl(self, old: Tensor, new: Tensor) -> Tensor:
        return torch.stack([self.one.kl(old[:, part], new[:, part]) for part in self.parts]).sum(0)

    def mode(self, output: Tensor) -> Tensor:
        return torch.stack([self.one.mode(output[:, part]) for part in self.parts], dim=1)

    def draw(self, output: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return np.stack([self.one.draw(output[:, part], rng) for part in self.parts], axis=1)


class Gaussian:
    """The output holds the means, then the logs of the standard deviations."""

    def log_prob(self, output: Tensor, action: Tensor) -> Tensor:
        mean, log_std = output.chunk(2, -1)
        noise = (action - mean) / log_std.exp()
        return -(0.5 * noise.square() + log_std + HALF_LOG_TWO_PI).sum(-1)

    def entropy(self, output: Tensor) -> Tensor:
        return (output.chunk(2, -1)[1] + 0.5 + HALF_LOG_TWO_PI).sum(-1)

    def kl(self, old: Tensor, new: Tensor) -> Tensor:
        (old_mean, old_log_std), (mean, log_std) = old.chunk(2, -1), new.chunk(2, -1)
        spread = ((2 * old_log_std).exp() + (old_mean - mean).square()) / (2 * log_std).exp()
        return (log_std - old_log_std + 0.5 * (spread - 1)).sum(-1)

    def mode(self, output: Tensor) -> Tensor:
        return output.chunk(2, -1)[0]

    def draw(self, output: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        size = output.shape[1] // 2
        noise = rng.standard_normal((len(output), size), np.float32)
        return output[:, :size] + np.exp(output[:, size:]) * noise


def squash(output: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
    """a = tanh(mean + std * noise), and log pi(a) (Haarnoja et al. 2018, appendix C).

    log(1 - tanh(u)^2) is written as 2 (log 2 - u - softplus(-2u)), which never overflows.
    """
    mean, log_std = output.chunk(2, -1)
    unsquashed = mean + log_std.exp() * noise
    log_slope = 2 * (math.log(2) - unsquashed - softplus(-2 * unsquashed))
    log_prob = -0.5 * noise.square() - log_std - HALF_LOG_TWO_PI - log_slope
    return unsquashed.tanh(), log_prob.sum(-1)


def distribution_for(spec: ActionSpec) -> Distribution:
    if spec.kind == "discrete":
        return Softmax()
    return MultiSoftmax(spec.choices) if spec.kind == "multi-discrete" else Gaussian()

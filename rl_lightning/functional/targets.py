"""Temporal-difference targets and target networks."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

FORBIDDEN = -1e30
"""Never the largest and never drawn. Unlike minus infinity, it gives no NaN in an entropy."""


def bootstrap(reward: Tensor, discount: Tensor, value: Tensor) -> Tensor:
    """reward + discount * value. `value` is (B, ...): it may have quantiles or atoms."""
    if value.shape[:1] != reward.shape:
        raise ValueError(
            f"Expected one next value per sample, shape ({len(reward)}, ...), "
            f"not {tuple(value.shape)}."
        )
    shape = reward.shape + (1,) * (value.ndim - 1)
    return reward.reshape(shape) + discount.reshape(shape) * value


def smooth_action(action: Tensor, noise: Tensor, noise_clip: float) -> Tensor:
    """clip(a + clip(noise, -c, c), -1, 1) (Fujimoto et al. 2018, eq. 14)."""
    return (action + noise.clamp(-noise_clip, noise_clip)).clamp(-1, 1)


def difference(q: Tensor, target: Tensor) -> Tensor:
    """q (critics, B, ...) less target (B, ...), refusing shapes that would broadcast in silence."""
    if q.shape[1:] != target.shape:
        raise ValueError(
            f"Each critic gives shape {tuple(q.shape[1:])}, but the target has "
            f"{tuple(target.shape)}."
        )
    return q - target


def per_sample(losses: Tensor) -> Tensor:
    """(critics, B, ...) summed to (B,)."""
    return losses.sum(0).reshape(losses.shape[1], -1).sum(1)


def weighted_mean(loss: Tensor, weight: Tensor) -> Tensor:
    """The mean of weight * loss, refusing the shapes that would broadcast in silence."""
    if loss.shape != weight.shape:
        raise ValueError(
            f"A loss should have one value per sample, shape {tuple(weight.shape)}, "
            f"not {tuple(loss.shape)}."
        )
    return (weight * loss).mean()


@torch.no_grad()
def soft_update(target: nn.Module, online: nn.Module, tau: float | Tensor) -> None:
    """target <- (1 - tau) * target + tau * online, for running statistics as for weights."""
    olds = [*target.parameters(), *target.buffers()]
    news = [*online.parameters(), *online.buffers()]
    for old, new in zip(olds, news, strict=True):
        if old.is_floating_point():
            old.lerp_(new, tau)  # exact at tau = 1, compiled too
        else:
            old.copy_(new)


def select(values: Tensor, action: Tensor) -> Tensor:
    """values[b, action[b]] for each sample: (B, actions, ...) -> (B, ...)."""
    # A masked sum, since compiled it fuses with its neighbours, as does its gradient.
    taken = action.unsqueeze(1) == torch.arange(values.shape[1], device=action.device)
    return torch.where(taken.reshape(taken.shape + (1,) * (values.ndim - 2)), values, 0).sum(1)


def masked(values: Any, mask: Any) -> Any:
    """Q values or logits (B, actions), as a tensor or an array, without the forbidden actions."""
    if mask is None:
        return values
    if isinstance(values, np.ndarray):
        return np.where(mask, values, FORBIDDEN)
    return torch.where(mask, values.float(), FORBIDDEN)

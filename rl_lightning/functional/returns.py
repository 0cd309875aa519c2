"""Returns and advantages along the first axis, time."""

import torch
from torch import Tensor


def discounted_sum(terms: Tensor, carry: Tensor) -> Tensor:
    """y[t] = terms[t] + carry[t] * y[t + 1], with nothing after the end.

    Each pass doubles how far ahead every entry has summed, so T steps take log T passes.
    """
    total, carry, reach = terms.clone(), carry.clone(), 1
    while reach < len(total):
        total[:-reach] += carry[:-reach] * total[reach:]
        carry[:-reach] = carry[:-reach] * carry[reach:]
        reach *= 2
    return total


def generalized_advantage(
    reward: Tensor,
    discount: Tensor,
    continues: Tensor,
    value: Tensor,
    next_value: Tensor,
    lam: float,
) -> Tensor:
    """A[t] = delta[t] + gamma * lambda * A[t + 1] within an episode (Schulman et al. 2016, eq. 16).

    With lambda = 1 this is the n-step advantage, for the n steps left in the rollout.
    """
    delta = reward + discount * next_value - value
    return discounted_sum(delta, lam * discount * continues)


def standardize(values: Tensor, counted: Tensor) -> Tensor:
    """Zero mean and unit spread over the `counted` entries. A single one is left as it is."""
    count = counted.sum()
    centred = values - (values * counted).sum() / count
    spread = ((centred * counted).square().sum() / (count - 1).clamp(min=1)).sqrt()
    return torch.where(count > 1, centred / (spread + 1e-8), values)


def explained_variance(prediction: Tensor, target: Tensor) -> Tensor:
    """1 for a perfect prediction, 0 for one no better than a constant."""
    return 1 - (target - prediction).var(correction=0) / target.var(correction=0).clamp(min=1e-12)

"""Distributions on a fixed set of atoms."""

import torch
from torch import Tensor


def project(points: Tensor, probabilities: Tensor, atoms: Tensor) -> Tensor:
    """Share the mass at each of `points` (B, N) between its two nearest atoms: (B, atoms).

    Bellemare et al. 2017, eq. 7. Mass beyond either end goes to that end.
    """
    last = len(atoms) - 1
    position = ((points - atoms[0]) / (atoms[-1] - atoms[0]) * last).clamp(0, last)
    # Not floor and ceil, which would lose the mass of a point that lies exactly on an atom.
    below = position.nan_to_num().floor().clamp(max=last - 1)
    to_above = probabilities * (position - below)
    index = torch.cat([below, below + 1], dim=1).long()
    mass = torch.cat([probabilities - to_above, to_above], dim=1)
    return probabilities.new_zeros(len(points), last + 1).scatter_add(1, index, mass)

"""Tile coding (Sutton and Barto, section 9.5.4): fixed features for linear methods."""

import torch
from torch import Tensor, nn


class TileCoding(nn.Module):
    """obs (B, O) -> features (B, size) of length 1, with one entry for each of several grids.

    Tiles are hashed into the features, so the observation may have any length and range.
    """

    offsets: Tensor
    multipliers: Tensor

    def __init__(self, inputs: int, width: float, tilings: int, size: int) -> None:
        super().__init__()
        self.width, self.size = width, size
        odd = 2 * torch.arange(inputs) + 1  # shifting the grids unevenly avoids artefacts
        self.register_buffer("offsets", torch.arange(tilings)[:, None] * odd % tilings / tilings)
        self.register_buffer("multipliers", torch.randint(2**31, (tilings, inputs + 1)))

    def forward(self, obs: Tensor) -> Tensor:
        cells = obs.flatten(1)[:, None] / self.width + self.offsets  # (B, tilings, O)
        codes = (cells.floor().long() * self.multipliers[:, 1:]).sum(-1) + self.multipliers[:, 0]
        active = codes % 2_147_483_647 % self.size
        share = obs.new_full(active.shape, len(self.offsets) ** -0.5)
        return obs.new_zeros(obs.shape[0], self.size).scatter_add(1, active, share)

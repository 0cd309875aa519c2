"""REINFORCE that also records how much its gradient varies from one episode to the next."""

import torch
from torch.nn.utils import parameters_to_vector

from rl_lightning import Reinforce


class MeasuredReinforce(Reinforce):
    def build_networks(self):
        super().build_networks()
        self.register_buffer(
            "previous", torch.zeros_like(parameters_to_vector(self.actor.parameters()))
        )

    def before_epochs(self, batch):
        """For independent g and g', E|g - g'|^2 / 2 is the variance, summed over the weights."""
        parts = torch.autograd.grad(self.actor_objective(batch), list(self.actor.parameters()))
        gradient = torch.cat([part.flatten() for part in parts])
        if self.updates:
            self.record("gradient_variance", (gradient - self.previous).square().sum() / 2)
        self.previous.copy_(gradient)

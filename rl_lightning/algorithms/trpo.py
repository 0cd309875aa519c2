"""TRPO: Schulman et al. 2015, "Trust region policy optimization", section 6 and appendix C.

    maximise E[r A]   subject to   E[KL(pi_old || pi)] <= delta

The actor takes one such step per rollout. The epochs and minibatches are the critic's.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import torch
from annotated_types import Interval
from torch import Tensor
from torch.optim import Optimizer

from rl_lightning.algorithms.on_policy import OnPolicy, OnPolicyConfig
from rl_lightning.data.rollouts import PolicyBatch
from rl_lightning.functional.trust_region import assign, conjugate_gradient, flat_gradient
from rl_lightning.settings.config import Annealed, NonNegative, PositiveCount


@dataclass(frozen=True)
class TRPOConfig(OnPolicyConfig):
    max_kl: Annealed = 0.01
    """delta: the most that one step may move the policy."""
    cg_steps: PositiveCount = 15
    """Steps of conjugate gradient."""
    cg_damping: NonNegative = 0.1
    """Added to the diagonal of the Fisher matrix."""
    line_search_steps: PositiveCount = 10
    """Step lengths to try before giving up on a rollout."""
    line_search_shrink: Annotated[float, Interval(gt=0, lt=1)] = 0.8
    """Each is this times the one before."""
    lr: Annealed = 1e-3
    """The critic's learning rate. The actor has none."""
    rollout_steps: PositiveCount = 2_048
    update_epochs: PositiveCount = 10
    batch_size: PositiveCount | None = 128
    normalize_advantages: bool = True


class TRPO(OnPolicy):
    Config: ClassVar[Any] = TRPOConfig
    config: TRPOConfig
    several_devices = False

    def policy_loss(self, batch: PolicyBatch) -> Tensor:
        """-r A."""
        return -(self.log_prob(batch) - batch.old_log_prob).exp() * batch.advantage

    def update(self, batch: PolicyBatch) -> None:
        self.update_critic(batch)

    def before_epochs(self, batch: PolicyBatch) -> None:
        with torch.autocast(self.device.type, enabled=False):  # KL differences need float32
            old_output = self.output(batch).detach()

            def kl() -> Tensor:
                return self.distribution.kl(old_output, self.output(batch)).mean()

            self.trust_region_step(lambda: self.actor_objective(batch), kl)

    def trust_region_step(self, loss: Callable[[], Tensor], kl: Callable[[], Tensor]) -> None:
        parameters: list[Tensor] = [p for p in self.actor.parameters() if p.requires_grad]
        old_loss = loss()
        kl_gradient = flat_gradient(kl(), parameters, create_graph=True)

        def fisher_times(vector: Tensor) -> Tensor:
            return flat_gradient(kl_gradient @ vector, parameters) + self.config.cg_damping * vector

        gradient = flat_gradient(old_loss, parameters)
        direction = conjugate_gradient(fisher_times, -gradient, self.config.cg_steps)
        curvature = direction @ fisher_times(direction)
        self.record("loss/actor", old_loss)
        accepted = curvature > 0 and self.line_search(
            parameters,
            (2 * self.now("max_kl") / curvature).sqrt() * direction,
            lambda: loss() < old_loss,
            kl,
        )
        self.record("step_accepted", float(accepted))

    @torch.no_grad()
    def line_search(
        self,
        parameters: list[Tensor],
        step: Tensor,
        improves: Callable[[], Tensor],
        kl: Callable[[], Tensor],
    ) -> bool:
        """Shrink the step until it is within the limit and does better, or else undo it."""
        start = torch.nn.utils.parameters_to_vector(parameters)
        for attempt in range(self.config.line_search_steps):
            assign(parameters, start + self.config.line_search_shrink**attempt * step)
            if (moved := kl()) <= self.now("max_kl") and improves():
                self.record("kl", moved)
                return True
        assign(parameters, start)
        return False

    def build_optimizers(self) -> dict[str, Optimizer]:
        return {"critic": super().build_optimizers()["critic"]}

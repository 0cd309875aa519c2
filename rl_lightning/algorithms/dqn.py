"""DQN: Mnih et al. 2015, with the six ideas of Rainbow (Hessel et al. 2018) as switches.

Each idea has one home, and none knows about another:

    double        `next_action`         dueling   `build_critic`    noisy   `networks/noisy.py`
    categorical   `parts/returns.py`    n_step    the dataset       prioritized   the buffer
"""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
import torch
from annotated_types import Ge
from torch import Tensor, nn
from torch.optim import Optimizer

from rl_lightning.algorithms.off_policy import OffPolicy, OffPolicyConfig
from rl_lightning.algorithms.parts.returns import CategoricalReturn, MeanReturn
from rl_lightning.common.errors import InputError
from rl_lightning.data.batch import Batch
from rl_lightning.data.collector import Collector
from rl_lightning.data.datasets import Experience, StreamExperience
from rl_lightning.envs.player import Step
from rl_lightning.exploration import Choice, ChoiceConfig
from rl_lightning.functional.targets import masked, select
from rl_lightning.networks.discrete import DuelingNetwork, value_network
from rl_lightning.networks.noisy import mean_weights, noisy_layers
from rl_lightning.settings.config import AnnealedFraction, NonNegative, Positive, PositiveCount
from rl_lightning.settings.schedule import crossings


@dataclass(frozen=True)
class DQNConfig(ChoiceConfig, OffPolicyConfig):
    double: bool = False
    """The online network picks the next action, and the target network values it."""
    dueling: bool = False
    """Separate streams for the value of a state and the advantages of its actions."""
    noisy: bool = False
    """Explore through learned noise on the weights. epsilon still applies, unless it is 0."""
    noisy_sigma: NonNegative = 0.5
    """The size of that noise at the start."""
    categorical: bool = False
    """Learn the distribution of the return over fixed atoms, and not only its mean."""
    atoms: Annotated[int, Ge(2)] = 51
    """How many atoms."""
    v_min: float | None = None
    """The lowest atom. Default: it follows the lowest discounted return seen."""
    v_max: float | None = None
    """The highest atom. Default: it follows the highest discounted return seen."""
    replay: bool = True
    """If false, learn from each transition once, in batches of train_every successive ones."""
    target_every: PositiveCount = 500
    """Env steps between copies to the target network."""
    tau: AnnealedFraction | None = None  # type: ignore[assignment]
    """In place of those copies, move the target this share of the way after each update."""
    huber_delta: Positive | None = 1.0
    """TD errors beyond this count linearly. None squares them all."""
    batch_size: PositiveCount = 64
    max_grad_norm: Positive | None = 10.0
    adam_eps: Positive = 1e-8
    """Added to the denominator of Adam's step."""

    def __post_init__(self) -> None:
        for name in ("prioritized", "prefill", "offline"):
            if getattr(self, name) and not self.replay:
                raise InputError(f"{name} needs replay.")
        if self.offline and self.categorical and None in (self.v_min, self.v_max):
            raise InputError("Offline, no returns are seen, so categorical needs v_min and v_max.")
        if self.v_min is not None and self.v_max is not None and self.v_min >= self.v_max:
            raise InputError("v_min should be less than v_max.")


class DQN(OffPolicy):
    """`self.critic(obs)` is (B, actions), or logits (B, actions, atoms) if categorical."""

    Config: ClassVar[Any] = DQNConfig
    config: DQNConfig
    exploration: Choice
    default_env = "CartPole-v1"
    action_kinds = ("discrete",)

    def update(self, batch: Batch) -> None:
        for layer in self.noisy_layers:
            layer.redraw()
        self.optimize("critic", self.mean_loss(batch, self.critic_loss(batch), prioritize=True))
        if self.config.tau is not None:
            self.update_targets(self.annealed.tau)

    def critic_loss(self, batch: Batch) -> Tensor:
        """One value per sample: (B,)."""
        with torch.no_grad():
            target = self.td_target(batch)
        taken = select(self.critic(batch.obs), batch.action)
        self.record("q", self.returns.mean(taken))
        return self.returns.loss(taken, target)

    def td_target(self, batch: Batch) -> Tensor:
        """y = r + discount * Q'(s', a')."""
        next_return = select(self.target_critic(batch.next_obs), self.next_action(batch))
        return self.returns.target(batch.reward, batch.discount, next_return)

    def next_action(self, batch: Batch) -> Tensor:
        """a' = argmax_a Q'(s', a). Double DQN asks Q instead (van Hasselt et al. 2016)."""
        chooser = self.critic if self.config.double else self.target_critic
        return batch.mask_next(self.returns.mean(chooser(batch.next_obs))).argmax(1)

    def priority(self, batch: Batch, loss: Tensor) -> Tensor:
        return self.returns.priority(loss)

    def before_update(self) -> None:
        config, now = self.config, self.env_steps
        if config.tau is None and crossings(self.clock.updated_at, now, config.target_every):
            self.update_targets(1.0)

    def after_step(self, steps: list[Step]) -> None:
        self.returns.observe(steps)

    def q(self, obs: Tensor) -> Tensor:
        """(B, actions), without the noise of noisy layers."""
        with mean_weights(self.noisy_layers):
            return self.returns.mean(self.critic(obs))

    def policy(self, obs: Tensor, mask: Tensor | None = None) -> Tensor:
        return masked(self.q(obs), mask).argmax(1)

    def explore(self, obs: np.ndarray, mask: np.ndarray | None = None) -> Any:
        values = self.returns.mean(self.infer(self.critic, obs))
        return self.exploration.choose_each(values, mask)

    def q_value(self, obs: np.ndarray, action: np.ndarray) -> np.ndarray:
        return self.infer(self.q, obs)[np.arange(len(obs)), action]

    def build_networks(self) -> None:
        config = self.config
        self.returns: MeanReturn | CategoricalReturn = MeanReturn(config.huber_delta)
        if config.categorical:
            self.returns = CategoricalReturn(config)
        self.critic = self.build_critic()
        self.target_critic = self.target_for(self.critic)
        self.noisy_layers = noisy_layers(self.critic, self.target_critic)

    def build_critic(self) -> nn.Module:
        config = self.config
        network = DuelingNetwork if config.dueling else value_network
        shape = (self.action_spec.size, *self.returns.shape)
        sigma = config.noisy_sigma if config.noisy else None
        return network(self.encoder(), config.hidden_sizes, shape, sigma)

    def build_optimizers(self) -> dict[str, Optimizer]:
        return {"critic": self.adam(self.critic, eps=self.config.adam_eps)}

    def build_exploration(self, rng: np.random.Generator) -> Choice:
        return self.config.build_choice(rng, self.now)

    def build_experience(self, collector: Collector) -> Experience:
        config = self.config
        if config.replay:
            return super().build_experience(collector)
        return StreamExperience(collector, config, config.train_every, config.warmup_steps)

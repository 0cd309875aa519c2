"""Prediction: the values of a fixed policy (Sutton and Barto, chapters 5 to 7 and 9).

Monte Carlo is n-step TD with no limit on n. So it, too, bootstraps where a time limit has cut an
episode short, and nowhere else.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from rl_lightning.algorithms.neural import NeuralAlgorithm
from rl_lightning.algorithms.parts.fixed_policy import fixed_policy
from rl_lightning.algorithms.parts.lookahead import ChoosesAhead
from rl_lightning.common.errors import InputError
from rl_lightning.data.batch import Batch
from rl_lightning.data.collector import Collector
from rl_lightning.data.datasets import StreamExperience
from rl_lightning.envs.observations import encode_batch, split_batch
from rl_lightning.exploration import random_actions
from rl_lightning.functional.targets import select
from rl_lightning.networks.continuous import ActionValue
from rl_lightning.networks.discrete import DuelingNetwork, Table, value_network
from rl_lightning.settings.config import (
    Annealed,
    Fraction,
    NetworkConfig,
    PositiveCount,
    Sizes,
)
from rl_lightning.settings.schedule import Schedule


@dataclass(frozen=True)
class PredictionConfig(NetworkConfig):
    policy: str | Callable[[Any], Any] = "random"
    """random, a run or checkpoint, or module:function from one observation to its action."""
    epsilon: Fraction = 0.0
    """The chance of a random action in place of the policy's. It is part of what is valued."""
    target: Literal["v", "q"] = "v"
    """Learn the values of states, or of states and actions."""
    approximator: Literal["auto", "table", "network"] = "auto"
    """auto takes a table if the observations can be counted."""
    n_step: PositiveCount | None = 1
    """Real rewards in a target before it bootstraps. None: all of the episode's."""
    initial_value: float = 0.0
    """What a table starts with."""
    lr: Annealed | None = None  # type: ignore[assignment]
    """Step size. Default: falling from 0.1 to 0.002 for a table, 1e-3 to 1e-5 for a network."""
    hidden_sizes: Sizes = (64, 64)
    batch_size: PositiveCount = 8
    """Successive transitions per update of a network. A table takes them one at a time."""
    dueling: bool = False
    """Give a Q network separate streams for value and advantage."""


class TDPrediction(ChoosesAhead, NeuralAlgorithm):
    Config: ClassVar[Any] = PredictionConfig
    config: PredictionConfig
    default_env = "rl_lightning/RandomWalk-v0"
    action_kinds = ("discrete", "continuous")

    def update(self, batch: Any) -> None:
        """For a table, `batch` is one transition of plain numbers, as in Q-learning."""
        if self.table is None:
            return self.optimize("critic", self.critic_loss(batch))
        error = self.td_target(batch) - self.estimate(batch.obs, batch.action)
        self.table[self._cell(batch.obs, batch.action)] += self.now("lr") * error

    def critic_loss(self, batch: Batch) -> Tensor:
        """A semi-gradient: none flows through the target."""
        with torch.no_grad():
            target = self.td_target(batch)
        return 0.5 * (self.estimate(batch.obs, batch.action) - target).square()

    def td_target(self, batch: Any) -> Any:
        """r + discount * V(s'), or r + discount * Q(s', a')."""
        next_value = self.estimate(batch.next_obs, batch.extras["next_action"])
        return batch.reward + batch.discount * next_value

    def estimate(self, obs: Any, action: Any) -> Any:
        if self.table is not None:
            return self.table[self._cell(obs, action)]
        if self.config.target == "v":
            return self.critic(obs).reshape(len(obs))
        if self.action_spec.kind == "discrete":
            return select(self.critic(obs), action)
        return self.critic(obs, action)

    def _cell(self, obs: Any, action: Any) -> Any:
        return (obs, action) if self.config.target == "q" else obs

    def value(self, obs: Any, action: Any = None) -> np.ndarray:
        """V(obs), Q(obs, action), or Q(obs, .) for discrete actions, in the env's own terms."""
        is_one = (batch := split_batch(self.task.observation_space, obs)) is None
        rows = encode_batch(self.task.observations, [obs] if is_one else batch)
        if action is None:
            values = self.infer(self.critic, rows) if self.table is None else self.table[rows]
        else:
            actions = [self.task.actions.encode(one) for one in ([action] if is_one else action)]
            values = self.q_value(rows, np.array(actions))
        return values[0] if is_one else values

    def probabilities(self, states: list[Any]) -> np.ndarray:
        """The chance of each discrete action under the policy that is valued: (states, actions)."""
        size, epsilon = self.action_spec.size, self.config.epsilon
        if self.config.policy == "random":
            return np.full((len(states), size), 1 / size)
        rows = encode_batch(self.task.observations, states)
        first, *again = (self._given_policy(rows, None) for _ in range(20))
        if (first != np.array(again)).any():
            raise InputError("The policy's chances are unknown: only epsilon may make it random.")
        return epsilon / size + (1 - epsilon) * np.eye(size)[first]

    def q_value(self, obs: np.ndarray, action: np.ndarray) -> np.ndarray:
        if self.table is None:
            return self.infer(self.estimate, obs, action)
        return self.estimate(obs, action)

    def behave(self, obs: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        self.scaler.observe(obs)
        self.scaler.refresh_if_due()
        return self._follow_policy(obs, mask, self.exploration.rng)

    def act_greedily(self, obs: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
        """The fixed policy, random parts included: evaluation measures what is being valued."""
        return self._follow_policy(obs, mask, np.random.default_rng(np.random.randint(2**31)))

    def _follow_policy(self, obs: np.ndarray, mask: Any, rng: np.random.Generator) -> np.ndarray:
        actions = random_actions(self.action_spec, len(obs), rng, mask)
        if self.config.policy != "random":
            follows = rng.random(len(obs)) >= self.config.epsilon
            actions[follows] = self._given_policy(obs, mask)[follows]
        return actions

    def forward(self, obs: Tensor, *mask: Tensor) -> Tensor:
        raise InputError(f"{type(self).__name__} values a given policy, and has none of its own.")

    @cached_property
    def _given_policy(self) -> Callable[[np.ndarray, Any], np.ndarray]:
        """Found on first use, so that saved values can be read without the policy."""
        return fixed_policy(self.config.policy, self.task)

    def check_env(self) -> None:
        super().check_env()
        if self.config.policy != "random" and not self.is_loaded:
            _ = self._given_policy  # so that a wrong name is refused before training

    def wants_table(self) -> bool | None:
        return {"auto": None, "table": True, "network": False}[self.config.approximator]

    def build_networks(self) -> None:
        self.critic = self.build_critic()
        self.table = self.critic.array if isinstance(self.critic, Table) else None
        if self.config.lr is None:
            start, end = (1e-3, 1e-5) if self.table is None else (0.1, 0.002)
            self.config = replace(self.config, lr=Schedule(start, end, shape="exponential"))

    def build_critic(self) -> nn.Module:
        config, size = self.config, self.action_spec.size
        shape = (size,) if config.target == "q" else ()
        if shape and self.action_spec.kind != "discrete":
            if self.obs_spec.states:
                raise InputError("Q for continuous actions needs approximator=network.")
            return ActionValue(self.encoder(), size, config.hidden_sizes)
        if self.obs_spec.states:
            return Table((self.obs_spec.states, *shape), config.initial_value)
        network = DuelingNetwork if config.dueling and shape else value_network
        return network(self.encoder(), config.hidden_sizes, shape)

    def build_optimizers(self) -> dict[str, Optimizer]:
        return {"critic": self.adam(self.critic)} if self.table is None else {}

    def build_experience(self, collector: Collector) -> StreamExperience:
        batch_size = self.config.batch_size if self.table is None else None
        return StreamExperience(collector, self.config, batch_size)

    @property
    def uses_tensors(self) -> bool:
        return self.table is None


@dataclass(frozen=True)
class MonteCarloConfig(PredictionConfig):
    n_step: PositiveCount | None = None


class MCPrediction(TDPrediction):
    """Every-visit Monte Carlo."""

    Config: ClassVar[Any] = MonteCarloConfig

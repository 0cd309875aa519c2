"""python -m rl_lightning.fit --algo munchausen_dqn:MunchausenDQN (Vieillard et al. 2020)"""

from dataclasses import dataclass

from rl_lightning import DQN


@dataclass(frozen=True)
class MunchausenConfig(DQN.Config):
    entropy_tau: float = 0.03
    """The temperature of the policy pi = softmax(Q' / tau)."""
    alpha: float = 0.9
    """The weight of tau log pi(a | s), which joins the reward."""


class MunchausenDQN(DQN):
    Config = MunchausenConfig

    def td_target(self, batch):
        tau = self.config.entropy_tau
        log_pi = batch.mask(self.target_critic(batch.obs) / tau).log_softmax(1)  # (B, actions)
        bonus = (tau * log_pi.gather(1, batch.action[:, None])[:, 0]).clamp(-1, 0)
        soft_value = tau * batch.mask_next(self.target_critic(batch.next_obs) / tau).logsumexp(1)
        self.record("munchausen_bonus", bonus)
        return batch.reward + self.config.alpha * bonus + batch.discount * soft_value

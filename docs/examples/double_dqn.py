"""python -m rl_lightning.fit --algo double_dqn:MyDoubleDQN"""

from rl_lightning import DQN


class MyDoubleDQN(DQN):
    def next_action(self, batch):
        return batch.mask_next(self.critic(batch.next_obs)).argmax(1)

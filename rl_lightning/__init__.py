"""Reinforcement learning on PyTorch Lightning.

Names are imported on first use, so that `--help` does not wait for torch.
"""

import importlib
from typing import TYPE_CHECKING, Any

from rl_lightning import tasks as tasks  # registers them
from rl_lightning.common.registry import ALGORITHMS

if TYPE_CHECKING:
    from rl_lightning.algorithms.a2c import A2C as A2C
    from rl_lightning.algorithms.a3c import A3C as A3C
    from rl_lightning.algorithms.base import Algorithm as Algorithm
    from rl_lightning.algorithms.crossq import CrossQ as CrossQ
    from rl_lightning.algorithms.ddpg import DDPG as DDPG
    from rl_lightning.algorithms.dpg import DPG as DPG
    from rl_lightning.algorithms.dqn import DQN as DQN
    from rl_lightning.algorithms.naf import NAF as NAF
    from rl_lightning.algorithms.ppo import PPO as PPO
    from rl_lightning.algorithms.ppo import PPOPenalty as PPOPenalty
    from rl_lightning.algorithms.prediction import MCPrediction as MCPrediction
    from rl_lightning.algorithms.prediction import TDPrediction as TDPrediction
    from rl_lightning.algorithms.q_actor_critic import QActorCritic as QActorCritic
    from rl_lightning.algorithms.q_learning import QLearning as QLearning
    from rl_lightning.algorithms.rainbow import DoubleDQN as DoubleDQN
    from rl_lightning.algorithms.rainbow import DuelingDQN as DuelingDQN
    from rl_lightning.algorithms.rainbow import Rainbow as Rainbow
    from rl_lightning.algorithms.reinforce import Reinforce as Reinforce
    from rl_lightning.algorithms.sac import SAC as SAC
    from rl_lightning.algorithms.sarsa import Sarsa as Sarsa
    from rl_lightning.algorithms.td3 import TD3 as TD3
    from rl_lightning.algorithms.td7 import TD7 as TD7
    from rl_lightning.algorithms.trpo import TRPO as TRPO
    from rl_lightning.data.batch import Batch as Batch
    from rl_lightning.runs.training import train as train
    from rl_lightning.settings.schedule import Schedule as Schedule

_HOMES = {
    "Algorithm": "algorithms.base",
    "Batch": "data.batch",
    "Schedule": "settings.schedule",
    "train": "runs.training",
    **{entry.class_name: f"algorithms.{entry.module}" for entry in ALGORITHMS.values()},
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

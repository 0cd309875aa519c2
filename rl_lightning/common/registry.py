"""The names of the algorithms. Listing them imports no torch."""

from typing import NamedTuple

from rl_lightning.common.errors import InputError, suggestion


class Entry(NamedTuple):
    module: str
    class_name: str
    summary: str


ALGORITHMS = {
    "q-learning": Entry("q_learning", "QLearning", "a table of the best policy's values"),
    "sarsa": Entry("sarsa", "Sarsa", "a table of the exploring policy's values"),
    "mc-prediction": Entry("prediction", "MCPrediction", "a fixed policy's values, from returns"),
    "td-prediction": Entry("prediction", "TDPrediction", "a fixed policy's values, bootstrapped"),
    "dqn": Entry("dqn", "DQN", "deep Q-learning, with six switches"),
    "double-dqn": Entry("rainbow", "DoubleDQN", "dqn with --double"),
    "dueling-dqn": Entry("rainbow", "DuelingDQN", "dqn with --dueling"),
    "rainbow": Entry("rainbow", "Rainbow", "dqn with all six switches on"),
    "naf": Entry("naf", "NAF", "Q-learning for continuous actions, with a quadratic advantage"),
    "reinforce": Entry("reinforce", "Reinforce", "the policy gradient, from whole episodes"),
    "q-actor-critic": Entry(
        "q_actor_critic", "QActorCritic", "a policy weighted by a Sarsa critic"
    ),
    "a2c": Entry("a2c", "A2C", "advantage actor-critic"),
    "a3c": Entry("a3c", "A3C", "a2c in asynchronous worker processes"),
    "ppo": Entry("ppo", "PPO", "proximal policy optimization, with clipping"),
    "ppo-penalty": Entry("ppo", "PPOPenalty", "the same, with an adaptive KL penalty"),
    "trpo": Entry("trpo", "TRPO", "trust region policy optimization"),
    "dpg": Entry("dpg", "DPG", "the deterministic policy gradient, with a linear critic"),
    "ddpg": Entry("ddpg", "DDPG", "deep deterministic policy gradient"),
    "td3": Entry("td3", "TD3", "DDPG with twin critics, target smoothing and a delayed actor"),
    "sac": Entry("sac", "SAC", "soft actor-critic"),
    "td7": Entry("td7", "TD7", "TD3 with learned embeddings, priorities and policy checkpoints"),
    "crossq": Entry("crossq", "CrossQ", "SAC with batch renormalisation and no target networks"),
}


def _path(entry: Entry) -> str:
    return f"rl_lightning.algorithms.{entry.module}:{entry.class_name}"


def algorithm_path(name: str) -> str:
    """The `module:Class` that a built-in name, in any letter case, stands for."""
    if ":" in name:
        return name
    for key, entry in ALGORITHMS.items():
        if name.strip().lower().replace("_", "-") in (key, entry.class_name.lower()):
            return _path(entry)
    raise InputError(
        f"Unknown algorithm {name!r}.{suggestion(name, ALGORITHMS)} "
        f"Choose from {', '.join(ALGORITHMS)}, or give your own as module:Class."
    )


def algorithm_name(cls: type) -> str:
    """What `--algo` calls this class."""
    path = f"{cls.__module__}:{cls.__qualname__}"
    return next((key for key, entry in ALGORITHMS.items() if _path(entry) == path), path)

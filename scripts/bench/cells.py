"""The work that is timed. Every side gets the same networks, batches and number of updates."""

from dataclasses import dataclass, field, replace

CHEETAH, PENDULUM, CARTPOLE = "HalfCheetah-v5", "Pendulum-v1", "CartPole-v1"


@dataclass(frozen=True)
class Cell:
    algo: str
    env: str
    hidden_sizes: tuple[int, ...] = (64, 64)
    batch_size: int = 128
    num_envs: int = 1
    train_every: int = 1
    warmup_steps: int = 1_000
    rollout: tuple[int, int] | None = None
    """On-policy: steps of each copy of the env, and epochs."""
    peers: tuple[str, ...] = ("SB3", "SBX")
    switches: dict = field(default_factory=dict)
    """More settings of ours. A cell has a peer only if that is given the same."""
    plain_trainer: bool = False
    base: str = ""
    """For the peer "Base": our own cell that this one is a change to."""

    @property
    def unit(self) -> int:
        """Env steps after which the work repeats."""
        if self.rollout:
            return self.num_envs * self.rollout[0]
        return 6 * self.num_envs * self.train_every

    @property
    def settled(self) -> int:
        """Env steps by which everything has been compiled."""
        before = 0 if self.rollout else self.warmup_steps
        return (before // self.unit + 3) * self.unit

    @property
    def whole_steps(self) -> int:
        """About 20,000, or 200,000 on-policy."""
        return 200_000 // self.unit * self.unit if self.rollout else 20_000

    def settings(self) -> dict:
        """Ours."""
        own = {"eval_every": 0, "eval_episodes": 0, "num_envs": self.num_envs}
        if self.algo in WITH_OWN_DEFAULTS:
            return own | self.switches
        own |= {"hidden_sizes": list(self.hidden_sizes), "batch_size": self.batch_size}
        if self.rollout:  # the peers have no normalisers unless asked
            own |= {"rollout_steps": self.rollout[0], "update_epochs": self.rollout[1]}
            return own | {"normalize_obs": False, "normalize_reward": False} | self.switches
        own |= {"warmup_steps": self.warmup_steps, "train_every": self.train_every}
        return own | {"updates_per_train": 1} | self.switches


WITH_OWN_DEFAULTS = ("q-learning", "sarsa", "mc-prediction", "td-prediction", "reinforce", "dpg")
LARGE, SB3 = (256, 256), ("SB3",)
FIRST_EIGHT = {
    "td3-small": Cell("td3", PENDULUM),
    "sac-small": Cell("sac", PENDULUM, peers=("SB3", "SBX", "RLtools")),
    "dqn-small": Cell("dqn", CARTPOLE, batch_size=64),
    "ppo-small": Cell("ppo", CARTPOLE, batch_size=256, num_envs=8, rollout=(128, 4)),
    "ppo-mujoco": Cell("ppo", CHEETAH, batch_size=64, rollout=(2_048, 10)),
    **{f"{algo}-large": Cell(algo, CHEETAH, LARGE, 256) for algo in ("ddpg", "td3", "sac")},
}
MAIN = {
    **FIRST_EIGHT,
    "dqn-minatar": Cell("dqn", "MinAtar/Breakout-v1", (128,), 32),
    "dqn-pong": Cell("dqn", "ALE/Pong-v5", (512,), 32, 1, 4, switches={"buffer_size": 100_000}),
    "a2c": Cell("a2c", CARTPOLE, batch_size=40, num_envs=8, rollout=(5, 1), peers=SB3),
    "trpo": Cell("trpo", CHEETAH, rollout=(2_048, 10), peers=SB3),
    "crossq": Cell("crossq", CHEETAH, LARGE, 256, switches={"critic_hidden_sizes": LARGE}),
}


def _like(name: str, peers: tuple[str, ...] = ("Base",), **changes) -> Cell:
    own = {name: changes.pop(name) for name in [*changes] if name in Cell.__annotations__}
    return replace(MAIN[name], peers=peers, switches=changes, base=name, **own)


SIZES = {
    f"{name.split('-')[0]}-width{width}-batch{batch}": _like(
        name, SB3, hidden_sizes=(width, width), batch_size=batch
    )
    for name in ("dqn-small", "sac-small", "ppo-small")
    for width, batch in ((32, 32), (32, 1_024), (1_024, 32), (1_024, 1_024))
}
SWITCHES = {
    "ppo-1-env": _like("ppo-small", SB3, num_envs=1, rollout=(1_024, 4)),
    "ppo-64-envs": _like("ppo-small", SB3, num_envs=64, rollout=(16, 4)),
    "sac-64-envs": _like("sac-small", SB3, num_envs=64, train_every=64),
    "ppo-normalised": _like("ppo-small", SB3, normalize_obs=True, normalize_reward=True),
    "ppo-dict": _like("ppo-small", SB3, env="extras:dict_cartpole"),
    "ppo-masks": _like("ppo-small", SB3, env="extras:masked_cartpole"),
    "dqn-3-step": _like("dqn-small", SB3, n_step=3),
    "td3-trainer": _like("td3-small", SB3, plain_trainer=True),
    "td3-variant": _like("td3-small", SB3, algo="extras:Cautious"),
    "td3-hooked": _like("td3-small", SB3, algo="extras:Hooked"),
    "td3-eager": _like("td3-small", SB3, compile=False),
    "td3-batch-norm": _like("td3-small", batch_norm=True),
    "td3-bf16": _like("td3-small", trainer={"precision": "bf16-mixed"}),
    **{
        f"dqn-{switch}": _like("dqn-small", **{switch: True})
        for switch in ("double", "dueling", "prioritized", "noisy", "categorical")
    },
}
OTHERS = {
    "rainbow": _like("dqn-small", algo="rainbow"),
    "naf": _like("td3-small", algo="naf"),
    "td7": _like("td3-small", algo="td7", policy_checkpoints=False),
    "ppo-penalty": _like("ppo-small", algo="ppo-penalty"),
    "q-actor-critic": _like("a2c", algo="q-actor-critic"),
    "reinforce": Cell("reinforce", CARTPOLE, peers=()),
    "dpg": Cell("dpg", PENDULUM, peers=()),
    **{
        f"{a}-prediction": Cell(f"{a}-prediction", "CliffWalking-v1", peers=())
        for a in ("mc", "td")
    },
    "q-learning": Cell("q-learning", "CliffWalking-v1", peers=("NumPy",)),
    "q-learning-masks": Cell("q-learning", "Taxi-v4", peers=("NumPy",)),
    "sarsa": Cell("sarsa", "CliffWalking-v1", peers=("NumPy",)),
}
GROUPS = {"main": MAIN, "sizes": SIZES, "switches": SWITCHES, "others": OTHERS}
CELLS = {name: cell for group in GROUPS.values() for name, cell in group.items()}
STUDY_STEPS = 11_000

"""The settings that every algorithm has, and the types that settings are declared with."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from annotated_types import Ge, Gt, Interval
from pydantic import BeforeValidator

from rl_lightning.settings.schedule import Schedule

Count = Annotated[int, Ge(0)]
PositiveCount = Annotated[int, Ge(1)]
NonNegative = Annotated[float, Ge(0)]
Positive = Annotated[float, Gt(0)]
Fraction = Annotated[float, Interval(ge=0, le=1)]
Sizes = tuple[PositiveCount, ...]
Annealed = NonNegative | Schedule
AnnealedFraction = Fraction | Schedule


def _as_list(value: Any) -> Any:
    if isinstance(value, str):
        return value.replace(",", " ").split()
    return [value] if isinstance(value, dict | type) else value


Classes = Annotated[list[Any], BeforeValidator(_as_list)]
"""Each as `naming.build` takes it."""

CHANGEABLE_ON_RESUME = frozenset({
    "steps", "eval_every", "eval_episodes", "eval_max_steps", "log_every", "checkpoint_every",
    "compile", "threads", "max_grad_norm", "batch_size", "train_every", "updates_per_train",
    "subprocess_envs", "buffer_on_device",
})  # fmt: skip
"""With those that take a schedule. The others shaped the saved networks or the saved data."""


@dataclass(frozen=True)
class EnvConfig:
    """The settings that decide what one step of the env is."""

    env_kwargs: dict[str, Any] = field(default_factory=dict)
    """Keyword arguments for gymnasium.make, or for the function that makes the env."""
    wrappers: Classes = field(default_factory=list)
    """Gymnasium wrappers, the innermost first: [{TimeLimit: {max_episode_steps: 50}}, my:Own]."""
    action_repeat: PositiveCount = 1
    """Env steps that each decision lasts. Their rewards are summed, and they count as one step."""
    action_bins: Annotated[int, Ge(2)] | None = None
    """Make Box actions discrete, with this many evenly spaced values in each dimension."""
    frame_stack: PositiveCount = 1
    """Observations, the newest last, that the agent sees at once."""
    from_pixels: bool = False
    """Observe the env's rendered frames in place of its own observations."""
    pixel_size: Annotated[int, Ge(5)] = 64
    """The side of the square that rendered frames are resized to."""
    clip_rewards: bool = False
    """Learn from rewards clipped to [-1, 1]. Reported returns are never clipped."""
    action_masks: bool = True
    """Keep to the actions that info["action_mask"] allows, if the env gives it."""
    subprocess_envs: bool = False
    """Step each copy of the env in a process of its own. It pays for slow envs."""


@dataclass(frozen=True)
class Config(EnvConfig):
    steps: PositiveCount = 100_000
    """Env steps to train for, summed over the copies of the env."""
    seed: Count = 0
    """Decides the weights, the envs, the exploration and the batches."""
    init_from: str | None = None
    """A run or checkpoint whose weights to start from. Its settings become the defaults."""
    gamma: Fraction = 0.99
    """Discount per step."""
    num_envs: PositiveCount = 1
    """Copies of the env that step together."""
    eval_every: Count = 5_000
    """Env steps between evaluations. 0 evaluates only at the end."""
    eval_episodes: Count = 10
    """Episodes per evaluation. 0 turns evaluation off."""
    eval_max_steps: PositiveCount | None = None
    """Cut an evaluation episode here. Default: the env's time limit, or 10,000 if it has none."""
    log_every: PositiveCount = 1_000
    """Env steps between rows of training metrics."""
    checkpoint_every: PositiveCount | None = None
    """Env steps between saves. Default: at evaluations, as often as takes under 2% of the time."""
    compile: bool | Literal["auto"] = "auto"
    """Compile the update. auto does so on a CPU when the run is long enough to gain."""
    threads: PositiveCount | Literal["auto"] = "auto"
    """Torch threads. auto takes one for small networks, and up to four for large ones."""


@dataclass(frozen=True)
class GradientConfig(Config):
    """What the algorithms that follow gradients add."""

    lr: Annealed = 1e-3
    """Learning rate."""
    max_grad_norm: Positive | None = None
    """Clip the norm of each optimizer's gradient to this."""
    normalize_obs: bool = True
    """Standardise vector observations by the running mean and spread of those collected."""


@dataclass(frozen=True)
class NetworkConfig(GradientConfig):
    hidden_sizes: Sizes = (256, 256)
    """Widths of the hidden layers."""
    encoder: Any = None
    """module:Class of a network that comes before them. It is built with the obs shape."""

"""From an id or a function to an env with the run's wrappers."""

import importlib
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

import gymnasium as gym
from gymnasium.envs.registration import find_highest_version, get_env_id, parse_env_id

from rl_lightning.envs.wrappers import RepeatAction
from rl_lightning.errors import InputError, suggestion
from rl_lightning.messages import say
from rl_lightning.registry import import_module
from rl_lightning.settings.config import EnvConfig

EnvSource = str | Callable[..., gym.Env]

_PACKAGES = {
    "gymnasium.envs.mujoco": "gymnasium[mujoco]",
    "gymnasium.envs.box2d": "gymnasium[box2d]",
}
"""What to install for the envs whose entry point holds the key."""


def resolve_id(name: str) -> str:
    """The registered id that `name` means: letter case is free, and so is the version."""
    module, colon, env_id = name.strip().rpartition(":")
    if colon:
        import_module(module)
    if env_id in gym.registry:
        return module + colon + env_id
    for registered in gym.registry:
        namespace, stem, _ = parse_env_id(registered)
        if env_id.lower() == registered.lower():
            return module + colon + registered
        if env_id.lower() == get_env_id(namespace, stem, None).lower():
            return (
                module + colon + get_env_id(namespace, stem, find_highest_version(namespace, stem))
            )
    raise InputError(
        f"Unknown env {name!r}.{suggestion(env_id, gym.registry)} "
        "Give an env of your own as module:id."
    )


def make_env(source: EnvSource, config: EnvConfig) -> gym.Env:
    if isinstance(source, str):
        env = _from_id(source, config)
    elif callable(source):
        env = source(**config.env_kwargs)
    else:
        raise InputError(
            "Give an env id, or a function that returns a new env such as "
            f"`lambda: gymnasium.make(...)`, not a {type(source).__name__}. Training and "
            "evaluation each need their own."
        )
    if not isinstance(env, gym.Env):
        raise InputError(f"The env function returned a {type(env).__name__}, not a gymnasium.Env.")
    if config.action_repeat > 1:
        env = RepeatAction(env, config.action_repeat)
    return env


def _from_id(env_id: str, config: EnvConfig) -> gym.Env:
    env_id = resolve_id(env_id)
    entry_point = str(gym.spec(env_id.rpartition(":")[2]).entry_point)
    try:
        with _quiet_mujoco() if ".mujoco." in entry_point else nullcontext():
            # Gymnasium's checker warns about things that the canonical form takes care of.
            return gym.make(env_id, **{"disable_env_checker": True, **config.env_kwargs})
    except (gym.error.DependencyNotInstalled, ModuleNotFoundError):
        for key, package in _PACKAGES.items():
            if key in entry_point:
                raise missing_package(env_id, package) from None
        raise
    except TypeError as error:
        if "unexpected keyword argument" not in str(error) or not config.env_kwargs:
            raise
        cause = str(error).partition(" was raised")[0]
        raise InputError(f"Bad env_kwargs for {env_id}: {cause}.") from None


@contextmanager
def _quiet_mujoco() -> Iterator[None]:
    """MuJoCo remarks on the age of Gymnasium's model files, and logs that to the working folder."""
    mujoco = importlib.import_module("mujoco")
    handler = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda line: None if "is deprecated" in line else say(line))
    try:
        yield
    finally:
        mujoco.set_mju_user_warning(handler)


def missing_package(purpose: str, package: str) -> InputError:
    command = shlex.join([sys.executable, "-m", "pip", "install", *package.split()])
    return InputError(f"{purpose} needs a package that is not installed. Run: {command}")

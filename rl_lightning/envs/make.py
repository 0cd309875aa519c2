"""From an id or a function to an env with the run's wrappers."""

import copy
import dataclasses
import inspect
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from ctypes.util import find_library
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import get_env_id
from gymnasium.vector import VectorEnv

from rl_lightning import tasks
from rl_lightning.common import naming
from rl_lightning.common.errors import InputError, suggestion
from rl_lightning.common.messages import say
from rl_lightning.common.packages import require
from rl_lightning.envs import vector
from rl_lightning.envs.wrappers import ObserveFrames, RepeatAction
from rl_lightning.settings.config import EnvConfig

EnvSource = str | Callable[..., gym.Env | VectorEnv] | VectorEnv
_FOR_SINGLE_ENVS = ("wrappers", "action_repeat", "from_pixels", "subprocess_envs")


def resolve_id(name: str) -> str:
    """The registered id that `name` means. Letter case is free; version and namespace optional.

    `module:name` may also be a class or function that makes an env.
    """
    module, colon, env_id = name.strip().rpartition(":")
    home = naming.import_module(module) if colon else None
    if env_id not in gym.registry:
        _register_family(env_id)
    if env_id in gym.registry:
        return module + colon + env_id
    matches = []
    for spec in gym.registry.values():
        spellings = [spec.id, get_env_id(spec.namespace, spec.name, None)]
        if spec.namespace == tasks.NAMESPACE:
            spellings += [spec.name, get_env_id(None, spec.name, spec.version)]
        if env_id.lower() in map(str.lower, spellings):
            matches.append(spec)
    # Whatever else has the same name, `module:Name` means the module's own.
    owns = home is not None and hasattr(home, env_id)
    if owns and not any(_made_by(spec, module, env_id) for spec in matches):
        return module + colon + env_id
    if not matches:
        raise InputError(
            f"Unknown env {name!r}.{suggestion(env_id, gym.registry)} "
            "Give an env of your own as module:id."
        )
    return module + colon + max(matches, key=lambda s: (not s.namespace, s.version or 0)).id


def _made_by(spec: Any, module: str, name: str) -> bool:
    return spec.entry_point in (f"{module}:{name}", getattr(sys.modules[module], name))


def _register_family(env_id: str) -> None:
    """Atari and MinAtar are known to Gymnasium only once their packages are imported."""
    lower = env_id.lower()
    if lower.startswith("ale/") or "noframeskip-v" in lower:
        require("ale_py", env_id)
    elif lower.startswith("minatar/") and "MinAtar/Breakout-v0" not in gym.registry:
        require("minatar.gym", env_id).register_envs()
    elif lower.startswith("dm_control/"):
        _import_dm_control(env_id)


def _import_dm_control(env_id: str) -> None:
    """It tries its renderers in turn, and complains if there is no screen."""
    with warnings.catch_warnings(action="ignore"):
        require("dm_control.suite", env_id)
        require("shimmy", env_id)


def make_envs(
    source: EnvSource, config: EnvConfig, render: bool, apart: Callable[[Any], Any]
) -> list[gym.Env]:
    """One env, or the copies of a vector env. `apart` swaps one that is in use for a clone."""
    env = apart(source if isinstance(source, VectorEnv) else _open(source, config, render))
    if isinstance(env, VectorEnv):
        for name in _FOR_SINGLE_ENVS:
            if getattr(config, name) != getattr(EnvConfig(), name):
                raise InputError(f"{name} cannot be applied to a vector env. Give a single env.")
        return [_stacked(one, config) for one in vector.copies(env, owned=env is not source)]
    for wrapper in config.wrappers:
        env = naming.build(wrapper, gym.Wrapper, env, homes=[gym.wrappers])
    if config.action_repeat > 1:
        env = RepeatAction(env, config.action_repeat)
    if config.from_pixels:
        env = ObserveFrames(env, config.pixel_size)
    return [_stacked(env, config)]


def _stacked(env: gym.Env, config: EnvConfig) -> gym.Env:
    if config.frame_stack == 1:
        return env
    # The stack holds on to observations, which the env may reuse.
    env = gym.wrappers.TransformObservation(env, copy.deepcopy, env.observation_space)
    return gym.wrappers.FrameStackObservation(env, config.frame_stack)


def _open(source: Any, config: EnvConfig, render: bool) -> Any:
    render = render or config.from_pixels
    if isinstance(source, str):
        source = resolve_id(source)
        if (env_id := source.rpartition(":")[2]) in gym.registry:
            return _from_id(env_id, config, render)
        source = naming.import_maker(source, (gym.Env, VectorEnv))
    if not callable(source):
        raise InputError(
            "Give an env id, or a function that returns a new env such as "
            f"`lambda: gymnasium.make(...)`, not a {type(source).__name__}. Training and "
            "evaluation each need their own."
        )
    asked = render and "render_mode" in inspect.signature(source).parameters
    kwargs = {"render_mode": "rgb_array"} if asked else {}
    env = naming.call(source, **kwargs | config.env_kwargs)
    if not isinstance(env, gym.Env | VectorEnv):
        raise InputError(f"The env function returned a {type(env).__name__}, not a gymnasium.Env.")
    return env


def _from_id(env_id: str, config: EnvConfig, render: bool) -> gym.Env:
    entry_point = str(gym.registry[env_id].entry_point)
    # Gymnasium's checker warns about things that the canonical form takes care of.
    kwargs: dict[str, Any] = {"disable_env_checker": True}
    if render:
        kwargs["render_mode"] = "rgb_array"
    if entry_point.startswith("gymnasium.envs.box2d"):
        require("Box2D", env_id)
    if render and re.match(r"gymnasium\.envs\.(classic|toy|box2d)", entry_point):
        require("pygame", f"Rendering {env_id}")
    if render and (entry_point.startswith("gymnasium.envs.mujoco") or "dm_control/" in env_id):
        _draw_mujoco_without_a_screen()
    if entry_point.startswith("ale_py") and config.env_kwargs.get("obs_type") != "ram":
        return _atari(env_id, kwargs | config.env_kwargs)
    with (
        _quiet_mujoco(env_id) if entry_point.startswith("gymnasium.envs.mujoco") else nullcontext()
    ):
        return _make(env_id, kwargs | config.env_kwargs)


def _make(env_id: str, kwargs: dict[str, Any]) -> gym.Env:
    try:
        # By its spec, or Gymnasium warns whenever a later version of the env exists.
        return gym.make(dataclasses.replace(gym.registry[env_id], order_enforce=False), **kwargs)
    except TypeError as error:
        if "unexpected keyword argument" not in str(error):
            raise
        cause = str(error).partition(" was raised")[0]
        raise InputError(f"{env_id} cannot be made with these env_kwargs: {cause}.") from None


def _atari(env_id: str, kwargs: dict[str, Any]) -> gym.Env:
    """Only the wrapper skips frames, so that a step is 4 of them and not 16."""
    require("cv2", env_id)
    ale = require("ale_py", env_id)
    ale.ALEInterface.setLoggerMode(ale.LoggerMode.Error)
    frame_skip = kwargs.pop("frameskip", 4)
    env = _make(env_id, {"obs_type": "grayscale", **kwargs, "frameskip": 1})
    return gym.wrappers.AtariPreprocessing(env, frame_skip=frame_skip)


def _draw_mujoco_without_a_screen() -> None:
    """By default it opens a window, and aborts the process if it cannot."""
    if sys.platform == "linux" and not {"MUJOCO_GL", "DISPLAY", "WAYLAND_DISPLAY"} & {*os.environ}:
        found = next((name for name in ("OSMesa", "EGL") if find_library(name)), None)
        if found is None:
            raise InputError("To draw MuJoCo without a screen, run: apt install libosmesa6")
        os.environ["MUJOCO_GL"] = found.lower()


@contextmanager
def _quiet_mujoco(env_id: str) -> Iterator[None]:
    """MuJoCo remarks on the age of Gymnasium's model files, and logs that to the working folder."""
    mujoco = require("mujoco", env_id)
    handler = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda line: None if "is deprecated" in line else say(line))
    try:
        yield
    finally:
        mujoco.set_mju_user_warning(handler)

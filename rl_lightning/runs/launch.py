"""From what the user asked for, in flags or a file, to a model."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rl_lightning.common.errors import InputError, suggestion
from rl_lightning.common.naming import import_class
from rl_lightning.common.registry import ALGORITHMS, algorithm_path
from rl_lightning.common.startup import importing
from rl_lightning.settings import fields
from rl_lightning.settings.request import pop_text

_OPTIONS = ("algo", "env", "out", "resume", "config", "trainer", "wandb", "help")


def algorithm_class(asked: Mapping[str, Any]) -> Any:
    """A wrong name is refused before torch is imported."""
    algo = pop_text(dict(asked), "algo")
    if algo is None and (source := pop_text(dict(asked), "init_from")):
        with importing():
            from rl_lightning.common.checkpoints import KEY, read_weights

        algo = read_weights(Path(source))[KEY]["settings"]["algo"]
    if algo is None:
        near = "".join(suggestion(name, ["algo", "resume", "config"]) for name in asked)
        raise InputError(f"Choose an algorithm with --algo: {', '.join(ALGORITHMS)}.{near}")
    path = algorithm_path(algo)
    with importing():
        from rl_lightning.algorithms.base import Algorithm

        return import_class(path, Algorithm)


def build(asked: Mapping[str, Any], presets: bool = True) -> tuple[Any, dict[str, Any]]:
    """The model, and the `trainer` and `wandb` arguments of `train`."""
    cls = algorithm_class(asked)
    settings = {name: value for name, value in asked.items() if name != "algo"}
    env = pop_text(settings, "env")
    sections = {name: settings.pop(name, {}) for name in ("trainer", "wandb")}
    fields.check_names(cls.Config, settings, cls.__name__, also=_OPTIONS)
    if not presets:
        settings = {n.lower(): value for n, value in fields.defaults(cls.Config).items()} | settings
    return cls(env, **settings), sections

"""Whether an algorithm suits an env and a Trainer. A refusal names those that would."""

import dataclasses
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import pytorch_lightning as pl
from gymnasium.vector import VectorEnv

from rl_lightning.common.errors import InputError
from rl_lightning.common.naming import import_class
from rl_lightning.common.registry import ALGORITHMS, algorithm_path
from rl_lightning.data.datasets import StreamExperience
from rl_lightning.envs.task import Task, UncountableError


def _those_that(condition: Callable[[Any], bool]) -> str:
    classes = {name: import_class(algorithm_path(name), pl.LightningModule) for name in ALGORITHMS}
    return ", ".join(name for name, cls in classes.items() if condition(cls))


def _serving(kind: str, without_tables: bool) -> str:
    return _those_that(
        lambda cls: kind in cls.action_kinds and (hasattr(cls, "encoder") or not without_tables)
    )


@contextmanager
def naming_others() -> Iterator[None]:
    try:
        yield
    except UncountableError as error:
        raise InputError(f"{error} Use networks: {_serving(error.action_kind, True)}.") from None


def check_actions(model: Any) -> None:
    kind, task = model.action_spec.kind, model.task
    if kind in model.action_kinds:
        return
    remedies = {"unbounded": ", or give the env finite bounds."}
    if "discrete" in model.action_kinds:
        remedies["continuous"] = ", or set action_bins."
    raise InputError(
        f"{type(model).__name__} needs {' or '.join(model.action_kinds)} actions, but "
        f"{task.id or 'the env'} has {kind} ones: {task.action_space}. "
        f"Use one of {_serving(kind, task.as_table() is None)}{remedies.get(kind, '.')}"
    )


def with_vector_size(config: Any, task: Task, asked: Any) -> Any:
    """A vector env decides `num_envs`."""
    if task.vector_size is None:
        return config
    if asked is not None and config.num_envs != task.vector_size:
        raise InputError(f"num_envs is {asked}, but the vector env has {task.vector_size} copies.")
    return dataclasses.replace(config, num_envs=task.vector_size)


def check_trainer(model: Any, trainer: pl.Trainer) -> None:
    model.check_machine(trainer.strategy.root_device)
    if isinstance(model.task.source, VectorEnv) and model.config.eval_episodes:
        model.task.make_all()[0].close()  # so that evaluation does not fail after hours
    if trainer.world_size == 1:
        return
    if not model.several_devices:
        raise InputError(
            f"{type(model).__name__} trains on one device. Set the Trainer's devices=1, or use "
            f"one of {_those_that(lambda cls: cls.several_devices)}."
        )
    if model.task.vector_size or isinstance(model.experience, StreamExperience):
        cause = "a vector env" if model.task.vector_size else "learning without replay"
        raise InputError(f"With {cause}, several devices would fall out of step. Set devices=1.")

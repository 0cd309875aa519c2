"""Processes that train one model at once, through shared memory."""

import functools
import multiprocessing
from collections.abc import Callable, Iterator
from multiprocessing.connection import wait
from typing import Any

import torch

from rl_lightning.algorithms.neural import NeuralAlgorithm
from rl_lightning.algorithms.parts.trainer_setup import count_optimizer_steps
from rl_lightning.common import seeding
from rl_lightning.common.children import Child
from rl_lightning.common.errors import InputError
from rl_lightning.data.statistics import Statistics


class Workers:
    """Forked copies of the model. They meet only between blocks, where it is evaluated and saved.

    Forking needs nothing to be pickled, so any env function and any subclass will do.
    """

    def __init__(self, model: Any, count: int) -> None:
        if "fork" not in multiprocessing.get_all_start_methods():
            raise InputError("a3c needs a system that can fork processes, such as Linux. Use a2c.")
        context = multiprocessing.get_context("fork")
        self.model = model
        self.env_steps = context.Value("q", model.env_steps)
        for tensor in (*model.state_dict().values(), *model.named_optimizers.state()):
            tensor.share_memory_()
        self.children = [
            Child(context, f"a3c worker {index}", functools.partial(self._become_worker, index))
            for index in range(count)
        ]

    def run_until(self, stop: int) -> None:
        model = self.model
        for child in self.children:
            child.send(stop)
        waiting: dict[Any, Child] = {child.connection: child for child in self.children}
        while waiting:
            child = waiting.pop(wait(waiting)[0])
            self._absorb(child.receive(), child is self.children[0])
        model.clock.env_steps = self.env_steps.value
        model.follow_schedules()

    def _absorb(self, report: dict[str, Any], is_first: bool) -> None:
        model = self.model
        model.clock.updates += report["updates"]
        model.experience.collector.finished += report["episodes"]
        for names, table in report["records"].items():
            for row in torch.from_numpy(table):
                model.statistics.add((names, row))
        count_optimizer_steps(model.trainer, report["updates"] * len(model.trainer.optimizers))
        if is_first:
            model.load_policy_state(report["policy"])
            model.compiler.active = report["compiled"]

    def close(self) -> None:
        for child in self.children:
            child.close()

    # The rest runs in a worker

    def _become_worker(self, index: int) -> Callable[[int], dict[str, Any]]:
        model = self.model
        torch.set_num_threads(1)
        model.reseed(seeding.derive(model.config.seed, f"worker at {model.env_steps}", index))
        model.scaler.learns &= index == 0  # its statistics are shared, so one worker keeps them
        model.statistics = Statistics()
        model.named_optimizers.detach()
        model.experience.open()
        return self._run_block

    def _run_block(self, stop: int) -> dict[str, Any]:
        model, updates = self.model, self.model.updates
        with model.trainer.precision_plugin.train_step_context():
            NeuralAlgorithm.run_block(model, self._batches(stop))
        finished = model.experience.collector.finished
        report = {
            "updates": model.updates - updates,
            "records": model.statistics.take_piles(),
            "episodes": list(finished),
            "policy": model.policy_state(),
            "compiled": model.compiled,
        }
        finished.clear()
        return report

    def _batches(self, stop: int) -> Iterator[Any]:
        model = self.model
        while True:
            with self.env_steps.get_lock():
                model.clock.env_steps = self.env_steps.value
                if model.clock.env_steps >= stop:
                    return
                self.env_steps.value += model.config.num_envs
            yield from model.experience.advance()

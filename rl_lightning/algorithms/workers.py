"""Processes that train one model at once, through shared memory."""

import multiprocessing
import signal
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

import torch
from torch._utils import ExceptionWrapper

from rl_lightning import seeding
from rl_lightning.algorithms.neural import NeuralAlgorithm
from rl_lightning.algorithms.trainer_setup import count_optimizer_steps
from rl_lightning.data.statistics import Statistics
from rl_lightning.errors import InputError, RLError, TrainingError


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
        self.processes: dict[Connection, Any] = {}
        for index in range(count):
            ours, theirs = context.Pipe()
            self.processes[ours] = context.Process(
                target=self._work, args=(index, theirs), daemon=True
            )
            self.processes[ours].start()
            theirs.close()

    def run_until(self, stop: int) -> None:
        model = self.model
        for connection in self.processes:
            with suppress(OSError):  # a worker that has failed has left its error to be read
                connection.send(stop)
        waiting = list(self.processes)
        while waiting:
            ready: Any = wait(waiting)[0]
            waiting.remove(ready)
            self._absorb(self._receive(ready), ready is next(iter(self.processes)))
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

    def _receive(self, connection: Connection) -> Any:
        try:
            message = connection.recv()
        except (EOFError, OSError):
            process = self.processes[connection]
            process.join()
            raise TrainingError(f"A worker died with exit code {process.exitcode}.") from None
        if isinstance(message, RLError):
            raise message
        if isinstance(message, ExceptionWrapper):
            message.reraise()
        return message

    def close(self) -> None:
        for connection, process in self.processes.items():
            process.kill()
            process.join()
            connection.close()

    # The rest runs in a worker

    def _work(self, index: int, connection: Connection) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)  # the parent saves first, and then ends us
        for parents_end in self.processes:
            parents_end.close()  # so that its death reads as the end of the pipe
        torch.set_num_threads(1)
        try:
            self._become_worker(index)
            while True:
                connection.send(self._run_block(connection.recv()))
        except BaseException as error:
            with suppress(OSError):  # if the parent has gone, there is nobody to tell
                plain = isinstance(error, RLError)
                connection.send(
                    error if plain else ExceptionWrapper(where=f"in a3c worker {index}")
                )

    def _become_worker(self, index: int) -> None:
        model = self.model
        seed = seeding.derive(model.config.seed, f"worker at {model.env_steps}", index)
        seeding.seed_globals(seed, "training")
        model.exploration.rng = seeding.generator(seed, "exploration")
        model.scaler.learns = index == 0  # its statistics are shared, so one worker keeps them
        model.statistics = Statistics()
        model.named_optimizers.detach()
        model.experience.collector.seed = seed
        model.experience.open()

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

"""The callback that keeps a run folder ready to be resumed."""

import signal
import threading
import time
from typing import Any

import pytorch_lightning as pl
from pytorch_lightning.callbacks import Checkpoint

from rl_lightning.common.checkpoints import BEST, LAST
from rl_lightning.common.messages import say
from rl_lightning.common.ranks import ranks
from rl_lightning.runs.folder import RunFolder
from rl_lightning.runs.metrics import MetricsFile
from rl_lightning.settings.schedule import crossings

SHARE_OF_TIME_FOR_SAVING = 0.02
LONGEST_UNSAVED_SECONDS = 300


class Interrupted(SystemExit):
    """A signal ended the run, after it was saved. The code is the shell's 128 + signal."""


class Keeper(Checkpoint):
    """As a `Checkpoint`, it is called after the epoch's evaluation has been logged."""

    def __init__(self, folder: RunFolder, metrics: MetricsFile, sections: dict[str, Any]) -> None:
        self.folder, self.metrics, self.sections = folder, metrics, sections
        self.best_return: float | None = None
        self.best_env_steps: int | None = None
        self._rows = 0
        self._signal: int | None = None
        self._handlers: dict[int, Any] = {}

    def state_dict(self) -> dict[str, Any]:
        self.metrics.sync()
        return {"rows": self.metrics.rows, "best": [self.best_return, self.best_env_steps]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._rows = state["rows"]
        self.best_return, self.best_env_steps = state["best"]

    def on_train_start(self, trainer: pl.Trainer, model: Any) -> None:
        """Whatever the run starts from has been accepted by now, so the folder may change."""
        if trainer.is_global_zero and model.env_steps < model.config.steps:
            self.folder.write_config({**model.settings(), **self.sections})
            self.folder.summary.unlink(missing_ok=True)  # only a run that has ended has one
        self.metrics.rewind(self._rows)
        self._model = model
        self._saved_at = (model.env_steps, model.clock.evaluated_at)
        self._next_save_time = 0.0
        self._overdue_time = time.monotonic() + LONGEST_UNSAVED_SECONDS
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                self._handlers[number] = signal.signal(number, self._on_signal)

    def _on_signal(self, number: int, frame: Any) -> None:
        """In mid-update there is nothing sound to save, so only ask for the block to end."""
        if self._signal is not None and number == signal.SIGINT:
            raise KeyboardInterrupt
        self._signal = number
        self._model.experience.halted = ranks.count == 1  # several must stop at the same step

    def on_train_batch_end(self, trainer: pl.Trainer, model: Any, *_: Any) -> None:
        if number := max(ranks.gather(self._signal or 0)):
            self._save(trainer, model)
            say(f"Stopped by {signal.Signals(number).name} at {model.env_steps:,} env steps.")
            # Lightning kills the first process if another exits with anything but 0.
            raise Interrupted(128 + number if trainer.is_global_zero else 0)
        # At the end of an epoch, the save waits for the evaluation.
        if model.env_steps < model.clock.epoch_end(model.config) and self._is_due(model):
            self._save(trainer, model)

    def on_train_epoch_end(self, trainer: pl.Trainer, model: Any) -> None:
        evaluation = model.last_evaluation
        if evaluation and (self.best_return is None or evaluation.mean > self.best_return):
            self.best_return, self.best_env_steps = evaluation.mean, model.env_steps
            trainer.save_checkpoint(self.folder.path / BEST, weights_only=True)
        affordable = not model.config.checkpoint_every and _has_come(self._next_save_time)
        if affordable or self._is_due(model):
            self._save(trainer, model)

    def on_train_end(self, trainer: pl.Trainer, model: Any) -> None:
        if self._saved_at != (model.env_steps, model.clock.evaluated_at):
            self._save(trainer, model)
        if self.best_return is None:  # evaluation is off
            trainer.save_checkpoint(self.folder.path / BEST, weights_only=True)
        self._restore_handlers()

    def on_exception(self, *_: Any) -> None:
        self._restore_handlers()

    def _restore_handlers(self) -> None:
        while self._handlers:
            signal.signal(*self._handlers.popitem())

    def _is_due(self, model: Any) -> bool:
        every = model.config.checkpoint_every
        if every is None:  # a run with rare evaluations, or none, is still saved
            return _has_come(self._overdue_time)
        return crossings(self._saved_at[0], model.env_steps, every) > 0

    def _save(self, trainer: pl.Trainer, model: Any) -> None:
        started = time.monotonic()
        trainer.save_checkpoint(self.folder.path / LAST, weights_only=False)
        self._saved_at = (model.env_steps, model.clock.evaluated_at)
        self._next_save_time = started + (time.monotonic() - started) / SHARE_OF_TIME_FOR_SAVING
        self._overdue_time = max(self._next_save_time, started + LONGEST_UNSAVED_SECONDS)


def _has_come(moment: float) -> bool:
    """By the first process's clock, since all of them have to save together."""
    return bool(ranks.gather(time.monotonic() >= moment)[0])

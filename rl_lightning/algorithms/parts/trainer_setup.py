"""Where a Trainer, built for passes over a dataset, has to be adjusted for a stream of steps."""

import warnings
from collections.abc import Mapping
from contextlib import suppress

import pytorch_lightning as pl
import torch
from pytorch_lightning.plugins.io import TorchCheckpointIO
from pytorch_lightning.strategies import DDPStrategy
from pytorch_lightning.utilities.model_helpers import is_overridden

from rl_lightning.common.checkpoints import AtomicCheckpointIO
from rl_lightning.common.errors import InputError

PRECISIONS = ("32-true", "bf16-mixed", "16-mixed")
_GRADIENT_HOOKS = (
    "on_before_backward", "on_after_backward", "on_before_optimizer_step", "on_before_zero_grad",
)  # fmt: skip
_IRRELEVANT_WARNINGS = (
    "`max_epochs` was not set",
    ".*does not have many workers",  # each worker would copy the envs and the buffer
    r".*module\(s\) in eval mode",  # target networks
    r".*`isinstance\(treespec, LeafSpec\)` is deprecated",  # between Lightning and torch
    ".*`LightningModule.configure_optimizers` returned `None`",  # tables
    "np.append converted Python numeric scalars",  # between Gymnasium's Acrobot and NumPy
)


def check(trainer: pl.Trainer) -> None:
    strategy = trainer.strategy
    is_ddp = type(strategy) is DDPStrategy and strategy._start_method == "popen"
    if not is_ddp and (trainer.world_size > 1 or isinstance(strategy, DDPStrategy)):
        raise InputError("Of the Trainer's strategies for several devices, only ddp is supported.")
    if trainer.precision not in PRECISIONS:
        raise InputError(
            f"Precision {trainer.precision} is not supported. Use one of {', '.join(PRECISIONS)}."
        )
    if trainer.gradient_clip_val:
        raise InputError("Clip gradients with the setting max_grad_norm, not gradient_clip_val.")
    if trainer.accumulate_grad_batches != 1:
        raise InputError("Use a larger batch_size in place of accumulate_grad_batches.")


def prepare(trainer: pl.Trainer) -> None:
    check(trainer)
    if trainer.max_epochs == 1000:  # Lightning's fallback, already filled in. `steps` ends the run.
        trainer.fit_loop.max_epochs = -1
    if type(trainer.strategy.checkpoint_io) is TorchCheckpointIO:
        trainer.strategy.checkpoint_io = AtomicCheckpointIO()
    callbacks = trainer.callbacks  # type: ignore[attr-defined]
    if not any(isinstance(callback, _TeardownAfterError) for callback in callbacks):
        callbacks.append(_TeardownAfterError())


class _TeardownAfterError(pl.Callback):
    """Lightning calls `teardown` only after success, which would leave envs and workers open."""

    def on_exception(
        self, trainer: pl.Trainer, model: pl.LightningModule, _: BaseException
    ) -> None:
        with suppress(Exception):  # the first error is the one to report
            model.teardown("fit")


def silence_irrelevant_warnings() -> None:
    for message in _IRRELEVANT_WARNINGS:
        warnings.filterwarnings("ignore", message)


def count_optimizer_steps(trainer: pl.Trainer, steps: int) -> None:
    """Move `global_step` for steps that did not go through Lightning's optimizers."""
    progress = trainer.fit_loop.epoch_loop.manual_optimization.optim_step_progress
    for tracker in (progress.total, progress.current):
        tracker.ready += steps
        tracker.completed += steps


def publish(trainer: pl.Trainer, row: Mapping[str, float]) -> None:
    """Show a row to callbacks and to Lightning's own progress bar, without rounding it."""
    trainer.callback_metrics.update(
        {n: torch.tensor(v, dtype=torch.float64) for n, v in row.items()}
    )
    trainer.progress_bar_metrics["env_steps"] = row["env_steps"]
    if "eval/return" in row:
        trainer.progress_bar_metrics["eval/return"] = row["eval/return"]


def compile_obstacle(trainer: pl.Trainer) -> str | None:
    """What this Trainer does around a backward pass that a compiled update would skip."""
    if trainer.world_size > 1:
        return "gradients are averaged over several devices"
    if trainer.scaler is not None:
        return "16-mixed precision scales the loss"
    if trainer._detect_anomaly:
        return "the Trainer has detect_anomaly=True"
    if is_overridden("backward", trainer.lightning_module):
        return f"{type(trainer.lightning_module).__name__} overrides backward"
    for owner in (trainer.lightning_module, *trainer.callbacks):  # type: ignore[attr-defined]
        for hook in _GRADIENT_HOOKS:
            if is_overridden(hook, owner):
                return f"{type(owner).__name__} has the hook {hook}"
    return None

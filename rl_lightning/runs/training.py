"""Training a model into a run folder."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from rl_lightning.algorithms.base import Algorithm
from rl_lightning.algorithms.parts import pairing
from rl_lightning.callbacks.progress import Progress
from rl_lightning.common.checkpoints import LAST
from rl_lightning.common.files import locked
from rl_lightning.runs import tracking
from rl_lightning.runs.curve import draw_curve
from rl_lightning.runs.folder import RunFolder
from rl_lightning.runs.keeper import Keeper
from rl_lightning.runs.metrics import MetricsFile
from rl_lightning.runs.tracker import Tracker
from rl_lightning.runs.trainer import build_trainer, storable


def train(
    model: Algorithm,
    out: str | Path,
    *,
    resume: bool = False,
    trainer: Mapping[str, Any] | None = None,
    wandb: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Do what `python -m rl_lightning.fit` does, and return the contents of summary.json.

    `trainer` holds arguments for Lightning's Trainer, and `wandb` the `--wandb.*` options.
    """
    folder = RunFolder(Path(out))
    wandb = tracking.check_options(wandb or {})
    metrics = MetricsFile(folder)
    keeper = Keeper(folder, metrics, {"trainer": storable(trainer or {}), "wandb": wandb})
    with ExitStack() as stack:
        stack.enter_context(lightning_quiet())
        lightning = build_trainer(
            trainer or {}, [Progress(), keeper], logger=metrics, default_root_dir=folder.path
        )
        pairing.check_trainer(model, lightning)
        last = folder.path / LAST  # absent if the run was killed before its first save
        if not lightning.is_global_zero:  # of several processes, only the first writes
            lightning.fit(model, ckpt_path=last.resolve() if resume and last.exists() else None)
            return _summary(model, keeper)
        check_folder = folder.read_config if resume else folder.check_empty
        check_folder()
        stack.enter_context(locked(folder.path))
        check_folder()  # another process may have come and gone
        run = stack.enter_context(tracking.wandb_run(folder.path, wandb)) if wandb else None
        tracker = None if run is None else Tracker(run, folder)
        lightning.loggers = [metrics] if tracker is None else [metrics, tracker]
        lightning.fit(model, ckpt_path=last.resolve() if last.exists() else None)
        summary = _summary(model, keeper)
        title = f"{type(model).__name__} on {model.task.id or 'its env'}"
        draw_curve(folder.read_rows(), title, model.experience.unit, folder.curve)
        if tracker is not None:
            tracker.conclude(model, summary, wandb)
        folder.write_summary(summary)
    return summary


def _summary(model: Algorithm, keeper: Keeper) -> dict[str, Any]:
    settings, evaluation = model.settings(), model.last_evaluation
    return {
        **{name: settings[name] for name in ("algo", "env", "seed")},
        "env_steps": model.env_steps,
        "updates": model.updates,
        "eval_return_mean": evaluation and evaluation.mean,
        "eval_return_std": evaluation and evaluation.std,
        "eval_episodes": len(evaluation.returns) if evaluation else 0,
        "best_eval_return": keeper.best_return,
        "best_env_steps": keeper.best_env_steps,
        "wall_seconds": round(model.clock.wall_seconds, 3),
        "compiled": model.compiled,
    }


@contextmanager
def lightning_quiet() -> Iterator[None]:
    """Hold back Lightning's banners and tips. Its warnings still show."""
    loggers = [logging.getLogger(name) for name in ("pytorch_lightning", "lightning_fabric")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.WARNING)
    try:
        yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)

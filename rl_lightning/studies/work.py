"""What a worker does: check an arm, or train a run. Only workers import torch."""

import gc
import hashlib
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rl_lightning.common.errors import InputError, RLError
from rl_lightning.common.startup import importing
from rl_lightning.runs import launch
from rl_lightning.settings import fields
from rl_lightning.studies import source
from rl_lightning.studies.folder import Checked

with importing():
    from rl_lightning.runs import tracking
    from rl_lightning.runs.folder import RunFolder
    from rl_lightning.runs.trainer import build_trainer
    from rl_lightning.runs.training import lightning_quiet, train

_NO_EFFECT_ON_RESULTS = ("seed", "checkpoint_every")


def check(request: dict[str, Any], is_local: bool) -> Checked:
    model, sections = launch.build(request)
    tracking.check_options(sections["wandb"])
    if not model.config.eval_episodes:
        raise InputError("A study compares evaluations, so eval_episodes cannot be 0.")
    with lightning_quiet():
        trainer = build_trainer(sections["trainer"], [], logger=False)
    if trainer.world_size > 1:
        raise InputError("A study gives each run one device, and runs several at once.")
    device = trainer.strategy.root_device
    if is_local:
        model.check_machine(device)
        model.start_from_saved()
    code = "".join(map(source.definition, type(model).__mro__))
    settings = {
        **{name: v for name, v in model.settings().items() if name not in _NO_EFFECT_ON_RESULTS},
        "trainer": sections["trainer"],
        "code": hashlib.sha256(code.encode()).hexdigest()[:12] if code else None,
    }
    threads = model.config.threads
    return Checked(
        fields.plain(settings),
        fields.plain(fields.defaults(model.Config)),
        model.auto_choices(device)["threads"] if threads == "auto" else threads,
        source.user_modules(),
    )


def run(request: dict[str, Any], folder: Path, log: Path) -> str | None:
    """Begin or resume a run. Returns the cause if it fails."""
    with _output_to(log):
        try:
            model, sections = launch.build(request)
            train(model, folder, resume=RunFolder(folder).config.exists(), **sections)
        except RLError as error:
            print(f"error: {error}")
            return str(error)
        except Exception as error:
            traceback.print_exc()
            return f"{type(error).__name__}: {error}"
        finally:
            model = None
            gc.collect()  # its replay buffer, before the next run makes one
    return None


@contextmanager
def _output_to(log: Path) -> Iterator[None]:
    """Also what a simulator writes from C."""
    log.parent.mkdir(parents=True, exist_ok=True)
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    with log.open("a", buffering=1, encoding="utf-8") as file:
        try:
            for descriptor in saved:
                os.dup2(file.fileno(), descriptor)
            sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
            yield
        finally:
            sys.stdout.flush()
            for descriptor, original in saved.items():
                os.dup2(original, descriptor)
                os.close(original)

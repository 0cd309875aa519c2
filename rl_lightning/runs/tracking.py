"""Weights & Biases, when it is asked for."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pytorch_lightning.loggers import WandbLogger

from rl_lightning.errors import InputError, suggestion
from rl_lightning.files import write_text
from rl_lightning.messages import say
from rl_lightning.settings.fields import convert

OPTIONS: dict[str, Any] = {
    "project": str,
    "entity": str | None,
    "name": str | None,
    "group": str | None,
    "job_type": str | None,
    "notes": str | None,
    "tags": tuple[str, ...] | None,
    "offline": bool,
}


def check_options(options: Mapping[str, Any]) -> dict[str, Any]:
    checked = {}
    for name, value in options.items():
        if name not in OPTIONS:
            raise InputError(f"There is no wandb.{name}.{suggestion(name, OPTIONS)}")
        if value is not None:
            value = str(value) if type(value) in (int, float) and name != "offline" else value
            checked[name] = convert(f"wandb.{name}", OPTIONS[name], value)
    if checked and "project" not in checked:
        raise InputError("Logging to W&B needs wandb.project.")
    return checked


@contextmanager
def wandb_logger(folder: Path, options: Mapping[str, Any]) -> Iterator[WandbLogger]:
    """One W&B run per run folder, closed on the way out so that the next does not reuse it."""
    import wandb  # slow to import

    options = {"name": folder.resolve().name, **options}
    offline = options.pop("offline", False) or os.environ.get("WANDB_MODE") in ("offline", "dryrun")
    if not offline and not _is_logged_in():
        offline = True
        say(f"No W&B login, so the run is kept offline in {folder / 'wandb'}, for `wandb sync`.")
    id_file = folder / "wandb" / "run-id"
    settings = wandb.Settings(console="off", quiet=True, silent=offline)
    logger = WandbLogger(
        save_dir=folder,
        offline=offline,
        id=id_file.read_text().strip() if id_file.exists() else None,
        resume=None if offline else "allow",
        settings=settings,
        **options,
    )
    try:
        run = logger.experiment
    except wandb.Error as error:
        raise InputError(f"W&B could not start the run: {error}") from None
    write_text(id_file, run.id)
    run.define_metric("env_steps")
    run.define_metric("*", step_metric="env_steps")
    exit_code = 1
    try:
        yield logger
        exit_code = 0
    finally:
        run.finish(exit_code=exit_code)


def _is_logged_in() -> bool:
    """Looks at the environment and the netrc file only, so it neither prompts nor connects."""
    import wandb
    from requests.utils import get_netrc_auth

    host = os.environ.get("WANDB_BASE_URL") or wandb.Settings().base_url
    names = ("WANDB_API_KEY", "WANDB_IDENTITY_TOKEN_FILE")
    return any(map(os.environ.get, names)) or get_netrc_auth(host) is not None

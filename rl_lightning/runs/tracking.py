"""Weights & Biases, when it is asked for. Trouble with it is reported, and ends nothing."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rl_lightning.common.errors import InputError, suggestion
from rl_lightning.common.files import write_text
from rl_lightning.common.messages import say
from rl_lightning.settings.fields import convert

UPLOADS = ("checkpoints", "video")
OPTIONS: dict[str, Any] = {
    "project": str,
    "entity": str | None,
    "name": str | None,
    "group": str | None,
    "job_type": str | None,
    "notes": str | None,
    "tags": tuple[str, ...] | None,
    "config": dict[str, Any] | None,
    "offline": bool,
    **dict.fromkeys(UPLOADS, bool),
}
PATIENCE: dict[str, Any] = {"init_timeout": 30, "finish_timeout": 300}
"""In seconds. What is not sent by then stays on disk, for `wandb sync`."""


def check_options(options: Mapping[str, Any]) -> dict[str, Any]:
    checked = {}
    if "WANDB_SWEEP_ID" in os.environ and "WANDB_PROJECT" in os.environ:  # under `wandb agent`
        checked["project"] = os.environ["WANDB_PROJECT"]
    for name, value in options.items():
        if name not in OPTIONS:
            raise InputError(f"There is no wandb.{name}.{suggestion(name, OPTIONS)}")
        if value is not None:
            is_text = type(value) in (int, float) and OPTIONS[name] is not bool
            checked[name] = convert(
                f"wandb.{name}", OPTIONS[name], str(value) if is_text else value
            )
    if checked and "project" not in checked:
        raise InputError("Logging to W&B needs wandb.project.")
    if set(checked.get("project", "")) & set("/\\#?%:"):
        raise InputError("W&B allows none of / \\ # ? % : in wandb.project. See wandb.entity.")
    return checked


@contextmanager
def tolerating(doing: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        say(f"W&B could not {doing}: {' '.join(str(error).split()) or type(error).__name__}")


@contextmanager
def wandb_run(folder: Path, options: Mapping[str, Any]) -> Iterator[Any]:
    """The folder's one W&B run, which goes on if it has begun. None if W&B does not work."""
    options = {"name": folder.resolve().name, **options}
    options = {name: value for name, value in options.items() if name not in UPLOADS}
    mode = "offline" if options.pop("offline", False) else os.environ.get("WANDB_MODE", "online")
    run, exit_code = None, 1
    if mode not in ("offline", "dryrun", "disabled"):
        with tolerating("go online"):
            if not _is_logged_in():
                raise InputError("there is no login.")
            run = _start(folder, options, mode)
        if run is None:
            say(f"The run is kept offline in {folder / 'wandb'}, for `wandb sync`.")
    if run is None:
        with tolerating("keep the run offline"):
            run = _start(folder, options, "disabled" if mode == "disabled" else "offline")
    try:
        yield run
        exit_code = 0
    finally:
        if run is not None:
            with tolerating("finish the run"):
                run.finish(exit_code=exit_code)


def _start(folder: Path, options: Mapping[str, Any], mode: Any) -> Any:
    import wandb  # slow to import

    id_file = folder / "wandb" / "run-id"
    if not id_file.exists():
        from_sweep = "WANDB_SWEEP_ID" in os.environ and os.environ.get("WANDB_RUN_ID")
        write_text(id_file, from_sweep or os.urandom(6).hex())
    settings = wandb.Settings(console="off", quiet=True, silent=mode != "online", **PATIENCE)
    return wandb.init(
        dir=folder.resolve(),  # its service may have been started in another working folder
        id=id_file.read_text().strip(),
        mode=mode,
        resume="allow",
        reinit="create_new",
        settings=settings,
        **options,
    )


def _is_logged_in() -> bool:
    """Looks at the environment and the netrc file only, so it neither prompts nor connects."""
    import wandb
    from requests.utils import get_netrc_auth

    host = os.environ.get("WANDB_BASE_URL") or wandb.Settings().base_url
    names = ("WANDB_API_KEY", "WANDB_IDENTITY_TOKEN_FILE")
    return any(map(os.environ.get, names)) or get_netrc_auth(host) is not None

"""`python -m rl_lightning.fit`: train an agent into a run folder."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from rl_lightning import commands
from rl_lightning.commands.help import algorithm_help, general_help
from rl_lightning.errors import InputError, suggestion
from rl_lightning.registry import ALGORITHMS, algorithm_path, import_class
from rl_lightning.runs.folder import RunFolder
from rl_lightning.settings import fields, request
from rl_lightning.settings.presets import preset_for

_OPTIONS = ("algo", "env", "out", "resume", "config", "trainer", "wandb", "help")


def main(arguments: Sequence[str]) -> None:
    flags = request.from_flags(arguments)
    config, resume = _pop_text(flags, "config"), _pop_text(flags, "resume")
    asked = request.merge(
        RunFolder(Path(resume)).read_config() if resume else {},
        request.from_file(config) if config else {},
        flags,
    )
    algo, env, out = (_pop_text(asked, name) for name in ("algo", "env", "out"))
    wants_help = asked.pop("help", False) or not arguments
    if algo is None:
        if wants_help:
            return print(general_help())
        near = "".join(suggestion(name, ["algo", "resume", "config"]) for name in asked)
        raise InputError(f"Choose an algorithm with --algo: {', '.join(ALGORITHMS)}.{near}")
    if resume and out:
        raise InputError("--resume goes on in the same folder. To branch a run, copy it first.")
    if resume and env is None:
        raise InputError(
            "This run's env was made by a function. Give --env, or resume it from Python with "
            "train(model, folder, resume=True)."
        )
    path = algorithm_path(algo)
    with commands.importing():
        from rl_lightning.algorithms.base import Algorithm
        from rl_lightning.envs.make import resolve_id

        cls = import_class(path, Algorithm)
    if wants_help:
        env = resolve_id(env or cls.default_env)
        return print(algorithm_help(cls, env, preset_for(cls, env)))
    sections = {name: asked.pop(name, {}) for name in ("trainer", "wandb")}
    fields.check_names(cls.Config, asked, cls.__name__, also=_OPTIONS)
    if resume:  # a setting that is newer than the run takes its default, not today's preset
        asked = {name.lower(): v for name, v in fields.defaults(cls.Config).items()} | asked
    _train(cls(env, **asked), resume or out, bool(resume), sections)


def _pop_text(values: dict[str, Any], name: str) -> str | None:
    value = values.pop(name, None)
    if isinstance(value, bool | dict | list) or value == "":
        raise InputError(f"--{name} needs one value.")
    return None if value is None else str(value)


def _train(model: Any, out: str | None, resume: bool, sections: dict[str, Any]) -> None:
    from rl_lightning.checkpoints import BEST, LAST
    from rl_lightning.runs.keeper import Interrupted
    from rl_lightning.runs.training import train

    settings = model.settings()
    folder = RunFolder(Path(out)) if out else RunFolder.unused(settings["algo"], settings["env"])
    quoted = shlex.quote(str(folder.path))
    try:
        summary = train(model, folder.path, resume=resume, **sections)
    except Interrupted:
        print(f"Saved. Continue with: python -m rl_lightning.fit --resume {quoted}")
        raise
    finally:
        if not out:
            with suppress(OSError):
                folder.path.rmdir()  # if the run was refused before it wrote anything
    print(
        f"Trained for {summary['env_steps']:,} env steps and {summary['updates']:,} updates in "
        f"{summary['wall_seconds']:,.1f} s ({'compiled' if summary['compiled'] else 'eager'})."
    )
    if summary["eval_episodes"]:
        print(
            f"Final return: {summary['eval_return_mean']:,.1f} +/- "
            f"{summary['eval_return_std']:,.1f} over {summary['eval_episodes']} episodes."
        )
    print(f"Run folder: {folder.path}")
    print(f"  config.yaml, metrics.csv, summary.json, curve.png, {LAST}, {BEST}")
    print(f"Evaluate it with: python -m rl_lightning.evaluate {quoted}")


if __name__ == "__main__":
    commands.run(main)

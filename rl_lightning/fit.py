"""`python -m rl_lightning.fit`: train an agent into a run folder."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from rl_lightning import commands
from rl_lightning.commands.help import algorithm_help, general_help
from rl_lightning.common import naming
from rl_lightning.common.errors import InputError
from rl_lightning.runs import launch
from rl_lightning.runs.folder import RunFolder
from rl_lightning.settings import request
from rl_lightning.settings.presets import preset_for
from rl_lightning.settings.request import pop_text


def main(arguments: Sequence[str]) -> None:
    flags = request.from_flags(arguments)
    config, resume = pop_text(flags, "config"), pop_text(flags, "resume")
    for stored in filter(None, (resume, config and Path(config).parent)):
        if RunFolder(Path(stored)).metrics.exists() or stored is resume:
            naming.distrust(Path(stored))
    asked = request.merge(
        RunFolder(Path(resume)).read_config() if resume else {},
        request.from_file(config) if config else {},
        flags,
    )
    out = pop_text(asked, "out")
    if asked.pop("help", False) or not arguments:
        return print(_help(asked))
    if resume and out:
        raise InputError("--resume goes on in the same folder. To branch a run, copy it first.")
    if resume and asked.get("env") is None:
        raise InputError(
            "This run's env was made in Python. Give --env, or resume it from Python with "
            "train(model, folder, resume=True)."
        )
    # On resume, a setting that is newer than the run takes its default, not today's preset.
    model, sections = launch.build(asked, presets=not resume)
    _train(model, resume or out, bool(resume), sections)


def _help(asked: dict[str, Any]) -> str:
    if asked.get("algo") is None:
        return general_help()
    cls = launch.algorithm_class(asked)
    from rl_lightning.envs.make import resolve_id

    env = resolve_id(pop_text(asked, "env") or cls.default_env)
    return algorithm_help(cls, env, preset_for(cls, env))


def _train(model: Any, out: str | None, resume: bool, sections: dict[str, Any]) -> None:
    from pytorch_lightning.utilities import rank_zero_only

    from rl_lightning.common.checkpoints import BEST, LAST
    from rl_lightning.runs.keeper import Interrupted
    from rl_lightning.runs.training import train

    if vars(rank_zero_only)["rank"]:  # Lightning runs the command again for each further device
        train(model, out or "runs", resume=resume, **sections)
        return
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
    counts = {model.experience.unit: summary["env_steps"], "updates": summary["updates"]}
    print(
        f"Trained for {' and '.join(f'{count:,} {unit}' for unit, count in counts.items())} in "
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

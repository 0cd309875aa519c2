"""The text of `fit --help`."""

import dataclasses
import inspect
import shutil
import textwrap
import typing
from typing import Any

from rl_lightning.common.registry import ALGORITHMS
from rl_lightning.settings import fields, text

USAGE = """\
usage: python -m rl_lightning.fit --algo NAME [--env ID] [--out RUN] [--<setting> VALUE ...]
       python -m rl_lightning.fit --resume RUN [--steps N]

Train an agent, and write its config, metrics, curve and checkpoints to a run folder.

options:
  --algo NAME                 one of those below, or module:Class for a subclass of your own
  --env ID                    a Gymnasium id, or module:id; each algorithm has a default
  --out RUN                   a new run folder (default: runs/<algo>-<env>-<time>)
  --resume RUN                continue a run exactly where it stopped
  --init-from RUN             start from another run's weights and settings
  --config FILE.yaml          settings from a file, or a shipped one by name; flags win
  --<setting> VALUE           such as --steps 1e5 or --seed 3; `--algo NAME --help` lists them
  --trainer.<argument> VALUE  for Lightning's Trainer, such as --trainer.precision bf16-mixed
  --wandb.project NAME        log to Weights & Biases (also: entity, name, group, job_type,
                              notes, tags, offline, checkpoints, video)
"""


def general_help() -> str:
    lines = [f"  {name:<16}{entry.summary}" for name, entry in ALGORITHMS.items()]
    return "\n".join([USAGE, "algorithms:", *lines])


def algorithm_help(cls: Any, env_id: str, preset: dict[str, Any]) -> str:
    """The settings, from the algorithm's own down to those that all algorithms share."""
    width = min(shutil.get_terminal_size().columns, 100)
    explanations, types = fields.help_lines(cls.Config), fields.declared_types(cls.Config)
    defaults, annealed = fields.defaults(cls.Config), fields.annealed_names(cls.Config)
    declared = (name for base in cls.Config.__mro__ for name in inspect.get_annotations(base))
    lines = [USAGE, f"settings of {cls.__name__} (default env: {cls.default_env}):"]
    for name in dict.fromkeys(name for name in declared if name in types):
        notes = [f"default: {_shown(defaults[name])}"]
        if name in preset:
            notes.append(f"on {env_id}: {_shown(preset[name])}")
        if typing.get_origin(types[name]) is typing.Literal:
            notes.insert(0, " | ".join(map(str, typing.get_args(types[name]))))
        lines.append(f"  --{name}{' ~' * (name in annealed)}  ({'; '.join(notes)})")
        lines += [" " * 6 + line for line in textwrap.wrap(explanations.get(name, ""), width - 6)]
    lines.append('\n~ takes a number or a schedule: "{start: 1, end: 0.1, steps: 10000}"')
    return "\n".join(lines)


def _shown(value: Any) -> str:
    return "required" if value is dataclasses.MISSING else text.inline(fields.plain(value))

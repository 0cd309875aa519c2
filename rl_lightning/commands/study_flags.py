"""The flags that `ablate` and `report` share."""

import argparse
from collections.abc import Sequence
from typing import Any

from rl_lightning.common.errors import InputError, suggestion
from rl_lightning.runs import tracking
from rl_lightning.settings import request


def parse(parser: argparse.ArgumentParser, arguments: Sequence[str]) -> argparse.Namespace:
    parser.allow_abbrev = False
    parser.add_argument(
        "--metric",
        metavar="NAME",
        action="append",
        default=[],
        help="plot this one too; repeatable",
    )
    parser.epilog = "--wandb.project NAME logs to Weights & Biases, with the options of `fit`."
    options, others = parser.parse_known_args(arguments)
    flags: dict[str, Any] = request.from_flags(others)
    for name in flags.keys() - {"wandb"}:
        near = suggestion(name, [*vars(options), "wandb.project"])
        raise InputError(f"There is no flag --{name}.{near} Settings go in the study file.")
    options.wandb = flags.get("wandb", {})
    if "project" in options.wandb:
        tracking.check_options(options.wandb)
    return options

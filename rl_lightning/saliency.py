"""`python -m rl_lightning.saliency`: draw where a saved pixel agent looks."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from rl_lightning import commands
from rl_lightning.common.errors import InputError
from rl_lightning.common.startup import importing
from rl_lightning.settings.config import Count, PositiveCount
from rl_lightning.settings.fields import convert


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="python -m rl_lightning.saliency",
        description="Draw the pixels that the value and the advantage of a saved DQN depend on.",
    )
    parser.add_argument("run", metavar="RUN_OR_CKPT")
    parser.add_argument("--out", metavar="FILE", type=Path, required=True, help="a .png or a .gif")
    parser.add_argument("--steps", metavar="N", default="200", help="play at most this many")
    parser.add_argument("--seed", metavar="S", default="0")
    options = parser.parse_args(arguments)
    steps, seed = (
        convert("--steps", PositiveCount, options.steps),
        convert("--seed", Count, options.seed),
    )
    if options.out.suffix.lower() not in (".png", ".gif"):
        raise InputError(f"--out should end in .png or .gif, unlike {options.out}.")
    with importing():
        from rl_lightning.algorithms.base import Algorithm
        from rl_lightning.callbacks.saliency import draw_episode

    played = draw_episode(Algorithm.load_from_checkpoint(options.run), options.out, steps, seed)
    print(f"Wrote {options.out}, from an episode of {played} steps.")


if __name__ == "__main__":
    commands.run(main)

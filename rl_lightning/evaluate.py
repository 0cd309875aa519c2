"""`python -m rl_lightning.evaluate`: score a saved policy."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

from rl_lightning import commands
from rl_lightning.common.errors import InputError
from rl_lightning.common.messages import say
from rl_lightning.common.startup import importing
from rl_lightning.settings.config import Count, PositiveCount
from rl_lightning.settings.fields import convert


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="python -m rl_lightning.evaluate",
        description="Play episodes with a saved policy, without exploration.",
    )
    parser.add_argument("run", metavar="RUN_OR_CKPT", help="a folder stands for its last.ckpt")
    parser.add_argument("--episodes", metavar="N", help="default: the run's eval_episodes")
    parser.add_argument("--seed", metavar="S", help="default: the run's, which repeats its score")
    parser.add_argument("--env", metavar="ID", help="another env with the same spaces")
    parser.add_argument(
        "--video", metavar="FILE", type=Path, help="the first episode, .mp4 or .gif"
    )
    parser.add_argument("--json", action="store_true", help="print every episode, as JSON")
    options = parser.parse_args(arguments)
    episodes = convert("--episodes", PositiveCount | None, options.episodes)
    seed = convert("--seed", Count | None, options.seed)
    if options.video and options.video.suffix.lower() not in (".mp4", ".gif"):
        raise InputError(f"--video should end in .mp4 or .gif, unlike {options.video}.")
    with importing():
        from rl_lightning.algorithms.base import Algorithm
        from rl_lightning.runs.video import write_video

    model = Algorithm.load_from_checkpoint(options.run, env=options.env)
    if options.video:
        frames = write_video(model, options.video, model.config.seed if seed is None else seed)
        say(f"Wrote {frames:,} frames to {options.video}.")
    result = model.evaluate(episodes, seed)
    if result.cut:
        say(result.cut_notice())
    if options.json:
        scores = {"eval_return_mean": result.mean, "eval_return_std": result.std}
        print(json.dumps({**scores, "returns": result.returns, "lengths": result.lengths}))
    else:
        print(
            f"Return: {result.mean:.2f} +/- {result.std:.2f} over {len(result.returns)} episodes "
            f"of {model.task.id} (lowest {min(result.returns):.2f}, "
            f"highest {max(result.returns):.2f})."
        )


if __name__ == "__main__":
    commands.run(main)

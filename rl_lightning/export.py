"""`python -m rl_lightning.export`: a run's policy, or its replay, as a file of its own."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from rl_lightning import commands
from rl_lightning.common.errors import InputError
from rl_lightning.common.startup import importing


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m rl_lightning.export", description=__doc__)
    parser.add_argument(
        "run", metavar="RUN_OR_CKPT", type=Path, help="a folder stands for its last.ckpt"
    )
    parser.add_argument(
        "--onnx", metavar="FILE.onnx", type=Path, help="the whole policy, for any batch size"
    )
    parser.add_argument(
        "--replay", metavar="FILE.replay", type=Path, help="the buffer, for fit --prefill"
    )
    options = parser.parse_args(arguments)
    if not (options.onnx or options.replay):
        raise InputError("Say what to export: --onnx FILE.onnx, or --replay FILE.replay.")
    for kind in ("onnx", "replay"):
        path = getattr(options, kind)
        if path and path.exists() and path.suffix.lower() != f".{kind}":
            raise InputError(f"{path} exists and does not end in .{kind}, so it is not replaced.")
    with importing():
        from rl_lightning.algorithms.base import Algorithm
        from rl_lightning.algorithms.parts.starting import write_replay
        from rl_lightning.common import checkpoints
        from rl_lightning.runs.exporting import write_onnx

    if options.replay:
        saved = checkpoints.read_stored(options.run)[checkpoints.KEY]
        count = write_replay(saved, options.replay, options.run)
        print(f"Wrote {count:,} transitions to {options.replay}.")
    if options.onnx:
        feed = write_onnx(Algorithm.load_from_checkpoint(options.run), options.onnx)
        print(f"Wrote {options.onnx}. Its output is `action`, and it takes:")
        for name, rows in feed.items():
            print(f"  {name}: {rows.dtype} ({', '.join(['batch', *map(str, rows.shape[1:])])})")


if __name__ == "__main__":
    commands.run(main)

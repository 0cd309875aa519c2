"""A video of the policy."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image

from rl_lightning.algorithms.base import Algorithm
from rl_lightning.common import seeding
from rl_lightning.common.errors import InputError
from rl_lightning.common.files import replacing
from rl_lightning.common.packages import require
from rl_lightning.data.evaluation import episode_cap, episode_seed, play
from rl_lightning.envs.player import Player

LONGEST_GIF = 1_000
"""In frames. A GIF is put together in memory."""
SMALLEST_SIDE = 200


def write_video(model: Algorithm, path: Path, seed: int) -> int:
    """The first episode of an evaluation with this seed. Returns the number of frames."""
    write = {".mp4": _write_mp4, ".gif": _write_gif}[path.suffix.lower()]
    with (
        seeding.globals_preserved(),
        closing(Player(model.task, model.task.make(render=True))) as player,
    ):
        seeding.seed_globals(seed, "evaluation")
        if player.env.render_mode != "rgb_array":
            raise InputError('A video needs an env that is made with render_mode="rgb_array".')
        rate = player.env.metadata.get("render_fps") or 30
        with replacing(path) as file:
            frames = _frames(model, player, seed)
            return write(file, frames, max(round(rate / model.config.action_repeat), 1))


def _frames(model: Algorithm, player: Player, seed: int) -> Iterator[Image.Image]:
    cap = episode_cap(player, model.config.eval_max_steps)
    for _ in play(player, model.act_greedily, episode_seed(seed, 0), cap):
        pixels = np.asarray(player.env.render())
        if pixels.dtype.kind == "f" and pixels.max() <= 1:
            pixels = 255 * pixels
        frame = Image.fromarray(pixels.astype(np.uint8)).convert("RGB")
        zoom = -(-SMALLEST_SIDE // max(frame.size))
        size = [side * zoom + side * zoom % 2 for side in frame.size]  # H.264 needs even sides
        yield frame.resize(size, Image.Resampling.NEAREST)


def _write_gif(file: BinaryIO, frames: Iterator[Image.Image], rate: int) -> int:
    kept = zip(range(LONGEST_GIF), frames, strict=False)
    first, *rest = (frame.quantize(method=Image.Quantize.FASTOCTREE) for _, frame in kept)
    first.save(
        file, "GIF", save_all=True, append_images=rest, duration=max(1000 / rate, 20), loop=0
    )
    return 1 + len(rest)


def _write_mp4(file: BinaryIO, frames: Iterator[Image.Image], rate: int) -> int:
    av, count = require("av", "An MP4"), 0
    with av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("h264", rate=rate)
        for count, frame in enumerate(frames, 1):
            if count == 1:
                stream.codec_context.width, stream.codec_context.height = frame.size
            container.mux(stream.encode(av.VideoFrame.from_image(frame)))
        container.mux(stream.encode())
    return count

"""Where a pixel agent looks (Wang et al. 2016, section 4.2)."""

from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFont

from rl_lightning.algorithms.base import Algorithm
from rl_lightning.algorithms.dqn import DQN
from rl_lightning.common import seeding
from rl_lightning.common.errors import InputError
from rl_lightning.common.files import replacing
from rl_lightning.data.evaluation import play
from rl_lightning.envs.player import Player

PANEL = 240
"""About how many pixels wide each panel is drawn."""
LABEL_HEIGHT, GAP = 22, 6
MOMENTS_IN_AN_IMAGE = 5


class Saliency(NamedTuple):
    """(height, width) each."""

    frame: np.ndarray
    value: np.ndarray
    advantage: np.ndarray


def saliency(model: DQN, obs: np.ndarray, mask: np.ndarray | None = None) -> Saliency:
    """|dV/d pixel| and |dA(s, best action)/d pixel|, at their largest over the channels.

    V = mean_a Q and A = Q - V are exactly a dueling network's two streams, and they exist for
    any other Q network too.
    """
    scaled = model.scaler(torch.from_numpy(obs[None]).to(model.device)).requires_grad_()
    q = model.q(scaled)[0][slice(None) if mask is None else mask]
    value, advantage = (
        torch.autograd.grad(output, scaled, retain_graph=True)[0][0].abs().amax(0).numpy(force=True)
        for output in (q.mean(), q.max() - q.mean())
    )
    newest = scaled[0, -len(obs) // model.obs_spec.frames :].numpy(force=True)
    if len(newest) not in (1, 3):  # a channel per kind of object, as in MinAtar: a shade for each
        newest = (newest * np.linspace(0.35, 1, len(newest))[:, None, None]).max(0, keepdims=True)
    return Saliency(newest.mean(0).clip(0, 1), value, advantage)


def episode_saliency(model: Algorithm, steps: int, seed: int) -> list[Saliency]:
    """For each step of a greedy episode."""
    if not isinstance(model, DQN) or not model.obs_spec.is_image:
        raise InputError(
            "Saliency needs a dqn, or one of its forms, that was trained on images. This is a "
            f"{type(model).__name__} with observations of shape {model.obs_spec.shape}."
        )
    model.eval()
    with closing(Player(model.task)) as player:
        episode = play(player, model.act_greedily, seeding.derive(seed, "saliency"), steps)
        return [saliency(model, step.obs, step.mask) for step in episode]


def draw_episode(model: Algorithm, path: Path, steps: int, seed: int) -> int:
    """Write a GIF of every step, or an image of a few. Returns the number of steps."""
    maps = episode_saliency(model, steps, seed)
    with replacing(path) as file:
        if path.suffix.lower() == ".gif":
            first, *rest = (_grid([_panels(one, step)]) for step, one in enumerate(maps))
            first.save(file, "GIF", save_all=True, append_images=rest, duration=100, loop=0)
        else:
            moments = np.unique(np.linspace(0, len(maps) - 1, MOMENTS_IN_AN_IMAGE).astype(int))
            columns = [_panels(maps[step], step) for step in moments]
            _grid([list(row) for row in zip(*columns, strict=True)]).save(file, "PNG")
    return len(maps)


def _panels(maps: Saliency, step: int) -> list[Image.Image]:
    """The frame in grey, and each map over it in red, scaled to its own largest value."""
    height, width = maps.frame.shape
    zoom = max(PANEL // width, 1)
    grey = np.repeat(maps.frame[..., None], 3, axis=2)
    panels = []
    for title, heat in (
        (f"step {step}", 0 * maps.frame),
        ("value", maps.value),
        ("advantage", maps.advantage),
    ):
        cover = 0.8 * (heat / (heat.max() or 1))[..., None]
        pixels = (255 * ((1 - cover) * grey + cover * (1, 0, 0))).astype(np.uint8)
        panel = Image.new("RGB", (width * zoom, height * zoom + LABEL_HEIGHT), "white")
        panel.paste(Image.fromarray(pixels.repeat(zoom, 0).repeat(zoom, 1)), (0, LABEL_HEIGHT))
        ImageDraw.Draw(panel).text((2, 2), title, "black", ImageFont.load_default(15))
        panels.append(panel)
    return panels


def _grid(rows: list[list[Image.Image]]) -> Image.Image:
    width, height = (side + GAP for side in rows[0][0].size)
    sheet = Image.new("RGB", (width * len(rows[0]) + GAP, height * len(rows) + GAP), "white")
    for y, row in enumerate(rows):
        for x, panel in enumerate(row):
            sheet.paste(panel, (GAP + x * width, GAP + y * height))
    return sheet

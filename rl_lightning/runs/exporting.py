"""A policy as one ONNX graph, from the env's own observations to its own actions."""

import io
import logging
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from rl_lightning.algorithms.base import Algorithm
from rl_lightning.common.errors import RLError
from rl_lightning.common.files import replacing
from rl_lightning.common.packages import require
from rl_lightning.envs import actions, masks, observations
from rl_lightning.envs.counting import IndexObservations
from rl_lightning.envs.spaces import dotted, paths, pick, rebuild

CHECKED_ROWS = 32


def write_onnx(model: Algorithm, path: Path) -> dict[str, np.ndarray]:
    """Write the graph once onnxruntime has given `predict`'s actions. Returns example inputs."""
    require("onnxscript", "ONNX")
    runtime = require("onnxruntime", "ONNX")
    runtime.disable_telemetry_events()
    obs, feed = _examples(model)
    policy, inputs = _WholePolicy(model).eval(), tuple(map(torch.from_numpy, feed.values()))
    policy(*inputs)  # an algorithm without a policy says so here
    try:
        with _quiet():
            program: Any = torch.onnx.export(
                policy,
                inputs,
                input_names=list(feed),
                output_names=["action"],
                dynamic_shapes=(tuple({0: "batch"} for _ in inputs),),
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise RLError(f"torch cannot export this policy: {cause}") from None
    graph = program.model_proto.SerializeToString()
    session = runtime.InferenceSession(graph, providers=["CPUExecutionProvider"])
    if any(isinstance(one.shape[0], int) for one in session.get_inputs()):
        raise RLError("The policy fixes its batch size. Write x.shape[0] in place of len(x).")
    [got] = session.run(None, feed)
    close = np.isclose(got, model.predict(obs, feed.get(masks.KEY)), rtol=1e-3, atol=1e-3)
    if close.mean() < 0.9:  # rounding may tip a near tie between discrete actions
        raise RLError("The graph does not give predict's actions. Only `policy` is exported.")
    with replacing(path) as file:
        file.write(graph)
    return feed


def _examples(model: Algorithm) -> tuple[list[Any], dict[str, np.ndarray]]:
    """Observations, and the same as the graph's inputs: one for each leaf, then any mask."""
    space, spec = rebuild(model.task.spaces["observation"]), model.action_spec
    space.seed(0)
    obs = [space.sample() for _ in range(CHECKED_ROWS)]
    feed = {
        dotted(("obs", *keys)): np.array([pick(one, keys) for one in obs], leaf.dtype)
        for keys, leaf in paths(space)
    }
    if spec.masked:
        feed[masks.KEY] = np.ones((CHECKED_ROWS, sum(spec.choices) or spec.size), bool)
    return obs, feed


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter remarks at length on its own workings."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(logging.NOTSET)


class _WholePolicy(nn.Module):
    """The conversions of `envs` work on one NumPy value at a time. These are their batch forms."""

    def __init__(self, model: Algorithm) -> None:
        super().__init__()
        self.model, self.task = model, model.task
        self.keys = [keys for keys, _ in paths(self.task.observation_space)]

    def forward(self, *inputs: Tensor) -> Tensor:
        leaves, mask = dict(zip(self.keys, inputs, strict=False)), inputs[len(self.keys) :]
        action = self.model(_encode(self.task.observations, leaves), *mask)
        return _decode(self.task.actions, action)


def _encode(conversion: Any, leaves: dict[Any, Tensor]) -> Tensor:
    if isinstance(conversion, IndexObservations):
        digits = torch.cat([_rows(leaf.long()) for leaf in leaves.values()], dim=1)
        place_values = [math.prod(conversion.sizes[i + 1 :]) for i in range(digits.shape[1])]
        return ((digits - torch.tensor(conversion.lows)) * torch.tensor(place_values)).sum(1)
    if isinstance(conversion, observations.CompositeObservations):
        parts = (_encode(part, {(): leaves[keys]}) for keys, part in conversion.parts.items())
        return _rows(torch.cat([_rows(p).unflatten(1, (conversion.frames, -1)) for p in parts], 2))
    obs, space = leaves[()], conversion.space
    if isinstance(conversion, observations.ImageObservations):
        moved = obs.float().permute(0, *(axis + 1 for axis in conversion.order))
        return moved.reshape(-1, *conversion.spec.shape)
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        counts = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec).tolist()
        entries = zip(_rows(obs.long()).unbind(1), np.ravel(space.start), counts, strict=True)
        hot = [entry[:, None] == torch.arange(n) + int(start) for entry, start, n in entries]
        return torch.cat(hot, dim=1).float()
    return _rows(obs.float())


def _rows(values: Tensor) -> Tensor:
    return values.reshape(-1, math.prod(values.shape[1:]))


def _decode(conversion: Any, action: Tensor) -> Tensor:
    if isinstance(conversion, actions.DiscreteActions):
        return action + conversion.start
    if isinstance(conversion, actions.GridActions):
        return _decode(conversion.box, torch.tensor(conversion.points)[action])
    if isinstance(conversion, actions.BoxActions):
        centre, radius, low, high = (
            torch.tensor(getattr(conversion, name)) for name in ("centre", "radius", "low", "high")
        )
        action = (centre + radius * action.double()).maximum(low).minimum(high)
        action = action.round() if conversion.whole else action
    else:
        action = action + torch.tensor(conversion.start).flatten()
    dtype = torch.from_numpy(np.zeros(0, conversion.dtype)).dtype
    return action.to(dtype).reshape(-1, *conversion.shape)

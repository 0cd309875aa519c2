"""onnxruntime gives `predict`'s actions."""

from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from gymnasium import spaces
from helpers import each_algorithm, fit, run, tiny
from toy_envs import AnySpaces, Forbidding, Lamp

from rl_lightning import DDPG, DQN, PPO, TD3, QLearning, Rainbow, TDPrediction, export, train
from rl_lightning.common.errors import InputError, RLError
from rl_lightning.envs.spaces import dotted, paths, pick
from rl_lightning.runs.exporting import write_onnx


def assert_agrees(model, mask=None):
    session, space = onnxruntime.InferenceSession("policy.onnx"), model.task.observation_space
    space.seed(1)
    for count in (1, 50):
        obs = [space.sample() for _ in range(count)]
        feed = {
            dotted(("obs", *keys)): np.array([pick(one, keys) for one in obs], leaf.dtype)
            for keys, leaf in paths(space)
        }
        named = {} if mask is None else {"action_mask": np.array([mask] * count)}
        [got], expected = session.run(["action"], feed | named), model.predict(obs, **named)
        np.testing.assert_allclose(got, expected, atol=1e-4, strict=True)


@each_algorithm(lambda cls: not issubclass(cls, TDPrediction))
def test_every_algorithm_with_a_policy(cls):
    model = tiny(cls)
    train(model, "run")
    export.main(["run", "--onnx", "policy.onnx"])
    assert_agrees(model)


UNEVEN = spaces.Box(np.array([[0, -10.0]]), np.array([[1, 30.0]]), dtype=np.float64)
COUNTABLE = spaces.Tuple((spaces.Discrete(3, start=5), spaces.MultiDiscrete([2, 3], start=[1, -1])))


@pytest.mark.parametrize(
    ("cls", "obs", "action", "settings"),
    [
        (TD3, Lamp.observation_space, UNEVEN, {"frame_stack": 2, "batch_norm": True}),
        (Rainbow, spaces.Box(0, 255, (7, 9, 3), np.uint8), UNEVEN, {"action_bins": 3}),
        (PPO, COUNTABLE, spaces.MultiDiscrete([[2, 3]], start=[[1, -1]]), {}),
        (PPO, spaces.Box(-1, 1, ()), spaces.Box(0, np.inf, (2,)), {}),
        (QLearning, COUNTABLE, spaces.Discrete(3, start=-1), {"double": True}),
    ],
)
def test_spaces(cls, obs, action, settings):
    model = fit(tiny(cls, lambda: AnySpaces(obs, action, reward=1.0), **settings))
    write_onnx(model, Path("policy.onnx"))
    assert_agrees(model)


@pytest.mark.parametrize("cls", [QLearning, DQN, PPO])
def test_masks(cls):
    model = fit(tiny(cls, Forbidding))
    write_onnx(model, Path("policy.onnx"))
    assert_agrees(model, [True, True, False, False])


def test_the_command_says_what_the_graph_takes_and_nothing_else():
    train(tiny(DDPG), "run")
    done = run("export", "run", "--onnx", "policy.onnx")
    assert (done.returncode, done.stderr) == (0, "")
    assert "obs: float32 (batch, 3)" in done.stdout
    with pytest.raises(InputError, match="not replaced"):
        export.main(["run", "--onnx", "run/checkpoints/last.ckpt"])


def test_a_graph_that_would_be_wrong_is_not_written():
    class Negated(DDPG):
        def act_greedily(self, obs):
            return -super().act_greedily(obs)

    with pytest.raises(RLError, match="does not give predict's actions"):
        write_onnx(tiny(Negated), Path("policy.onnx"))
    with pytest.raises(InputError, match="has none of its own"):
        write_onnx(tiny(TDPrediction), Path("policy.onnx"))
    assert not Path("policy.onnx").exists()

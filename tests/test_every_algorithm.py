"""What holds for every algorithm. A new one is covered by being registered."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from helpers import (
    CLASSES,
    ROOT,
    assert_same_weights,
    cli,
    fit,
    fit_with_a_break,
    flags,
    same_weights,
    summary,
    tiny,
    tiny_settings,
)

from rl_lightning import A3C, Algorithm
from rl_lightning.common.registry import ALGORITHMS

pytestmark = pytest.mark.parametrize("name", ALGORITHMS)


def test_fits_in_mixed_precision_resumes_loads_and_predicts(name):
    cls = CLASSES[name]
    cli(f"--algo {name} --out run --trainer.precision bf16-mixed", *flags(tiny_settings(cls)))
    first, updates = cls.load_from_checkpoint("run"), summary("run")["updates"]
    cli("--resume run --steps 400")
    assert summary("run")["env_steps"] >= 400
    assert summary("run")["updates"] > updates > 0
    model = Algorithm.load_from_checkpoint("run")
    assert type(model) is cls
    assert not same_weights(first, model)
    assert all(tensor.dtype != torch.bfloat16 for tensor in model.state_dict().values())
    env = gym.make(cls.default_env)
    obs = env.reset(seed=0)[0]
    assert env.action_space.contains(model.predict(obs))
    actions = model.predict(np.array([obs] * 3))
    assert len(actions) == 3
    assert all(map(env.action_space.contains, actions))
    assert Algorithm.load_from_checkpoint("run/checkpoints/best.ckpt").evaluate(1).returns


def test_a_seed_repeats_and_a_break_in_mid_rollout_changes_nothing(name):
    cls = CLASSES[name]
    if cls is A3C:
        pytest.skip("its workers race")

    def make(seed=0):
        return tiny(cls, seed=seed, steps=300, num_envs=2)

    whole = fit(make())
    assert_same_weights(whole, fit_with_a_break(make, 150))
    assert not same_weights(whole, fit(make(seed=1)))


def test_has_a_doc_page(name):
    assert f"[`{name}`](docs/algorithms/" in (ROOT / "README.md").read_text()

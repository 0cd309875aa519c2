"""TD7's four ideas, one at a time."""

import math

import gymnasium as gym
import numpy as np
import pytest
import torch
from helpers import assert_same_weights, batch_of, both_ways, fit, fit_with_a_break, tiny, weights
from torch import nn
from toy_envs import Match

from rl_lightning import TD3, TD7
from rl_lightning.data.assessed import Assessment
from rl_lightning.networks.embeddings import average_l1_norm


def short_pendulum():
    return gym.make("Pendulum-v1", max_episode_steps=20)


class Fixed(nn.Module):
    def __init__(self, *values):
        super().__init__()
        self.values = torch.tensor(values)

    def forward(self, obs, action):
        return self.values


def two_steps():
    return batch_of([[0], [0]], [[0.0], [0.0]], [1, 2], [0.5, 0.5], [[0], [0]])


def test_an_embedding_has_a_mean_size_of_one():
    rows = average_l1_norm(torch.tensor([[1.0, -3.0], [0.0, 0.0]]))
    assert rows.tolist() == [[0.5, -1.5], [0, 0]]


def test_the_loss_and_the_priority_by_hand():
    model, batch = TD7(Match), two_steps()
    model.critic = Fixed([1.5, 5.0], [0.8, -2.0])  # the targets are the rewards: values clip to 0
    loss = model.critic_loss(batch)
    assert loss.tolist() == pytest.approx([0.5**2 / 2 + 0.2**2 / 2, 2.5 + 3.5])
    assert model.priority(batch, loss).tolist() == [1, 4]


def test_values_are_clipped_to_the_targets_seen_before_the_last_copy():
    model = TD7(Match, prioritized=False)
    model.target_critic = Fixed([10.0, -10.0], [20.0, 20.0])
    assert model.td_target(two_steps()).tolist() == [1, 2]
    model.update_targets = lambda tau: None
    model.after_update()
    assert model.td_target(two_steps()).tolist() == [1 + 0.5 * 2, 2 + 0.5 * 1]
    assert (model.target_range.tolist(), model.clip_range.tolist()) == ([1, 2.5], [1, 2])


def test_the_networks_see_the_last_copy_of_the_embedding_and_targets_the_one_before():
    history = {}

    class Noting(TD7):
        def after_update(self):
            super().after_update()
            history[self.updates] = self.embedding.g[0].weight.detach().clone()

    model = fit(tiny(Noting, steps=75, copy_every=10, policy_checkpoints=False))
    for network in (model.actor, *model.critic):
        assert torch.equal(network.embedding.g[0].weight, history[20])
    for network in (model.target_actor, *model.target_critic):
        assert torch.equal(network.embedding.g[0].weight, history[10])
    assert not torch.equal(history[25], history[20])


def test_a_policy_is_as_good_as_its_worst_episode():
    judge = Assessment()
    assert [judge.add(scores) for scores in ([], [-10], [-20], [100])] == [None, True, False, True]
    judge.lengthen(3, 0.9)
    judge.lengthen(3, 0.9)
    assert judge.record == 90
    assert [judge.add([score]) for score in (200, 89)] == [None, False]
    assert [judge.add([score]) for score in (200, 95, 300)] == [None, None, True]
    assert judge.record == 95
    negative = Assessment(record=-100)
    negative.lengthen(2, 0.9)
    assert negative.record == pytest.approx(-110)


def test_updates_wait_for_an_episode_and_the_record_holder_is_the_policy():
    obs, at_steps, scores, actions = np.array([0.6, 0.8, 2], np.float32), set(), [], []

    class Noting(TD7):
        def after_step(self, steps):
            if steps[0].truncated and self.env_steps > 60:
                scores.append(self.experience.collector.finished[-1][0])
                actions.append(2 * self.infer(self.actor, obs[None])[0])

        def after_update(self):
            super().after_update()
            at_steps.add(self.env_steps)

    model = fit(tiny(Noting, short_pendulum, steps=280, lr=0.01))
    assert (at_steps, model.updates) == (set(range(80, 281, 20)), 230)
    assert model.experience.assessment.record == pytest.approx(max(scores))
    assert np.argmax(scores) < len(scores) - 1
    assert model.predict(obs) == pytest.approx(actions[np.argmax(scores)], abs=1e-5)


def test_resumes_exactly_in_the_middle_of_a_long_assessment():
    def make():
        settings = {"long_assessment_from": 40, "assessment_episodes": 3, "copy_every": 30}
        return tiny(TD7, short_pendulum, steps=400, num_envs=2, **settings)

    whole = fit(make())
    assert whole.experience.assessment.needed == 3
    assert math.isfinite(whole.experience.assessment.record)
    assert_same_weights(whole, fit_with_a_break(make, 250))


def test_with_its_ideas_off_it_is_td3():
    off = dict.fromkeys(["embeddings", "prioritized", "clip_values", "policy_checkpoints"], False)
    alike = {"lr": 1e-3, "tau": 0.01, "critic_activation": "relu", "average_critics": False}
    td3 = weights(fit(tiny(TD3, **alike)))
    td7 = weights(fit(tiny(TD7, copy_every=2, **off, **alike)))
    assert all(torch.equal(td3[name], td7[name]) for name in td3)


@pytest.mark.slow
def test_compiled_matches_eager():
    eager, compiled = both_ways(TD7, env=short_pendulum, copy_every=7, steps=100)
    assert compiled.compiler.recompiles == 0
    np.testing.assert_allclose(eager.buffer.tree.masses, compiled.buffer.tree.masses, rtol=1e-3)


def test_learns():
    settings = {"steps": 600, "lr": 3e-3, "copy_every": 20, "eval_episodes": 30}
    model = fit(tiny(TD7, Match, policy_checkpoints=False, **settings))
    assert model.last_evaluation.mean > -0.05

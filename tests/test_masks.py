"""Invalid-action masks. `Forbidding` fails on any action that its mask forbids."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from double_dqn import MyDoubleDQN
from gymnasium import spaces
from helpers import (
    assert_same_weights,
    batch_of,
    both_ways,
    each_algorithm,
    fit,
    fit_with_a_break,
    stored,
    tiny,
)
from munchausen_dqn import MunchausenDQN
from toy_envs import AnySpaces, Forbidding

from rl_lightning import A3C, DQN, PPO, QLearning, Sarsa, TDPrediction, train
from rl_lightning.common.errors import InputError
from rl_lightning.data.n_step import Transition


@each_algorithm(lambda cls: "discrete" in cls.action_kinds)
def test_acting_evaluating_resuming_and_predicting_obey_the_mask(cls):
    def make():
        return tiny(cls, Forbidding, num_envs=2)

    model = fit(make())
    if cls is not A3C:
        assert_same_weights(model, fit_with_a_break(make, 150))
    assert model.predict(0, action_mask=[0, 1, 0, 0]) == 11
    assert model.predict([0, 1, 2], action_mask=np.eye(4)[[2, 0, 1]]).tolist() == [12, 10, 11]


@pytest.mark.parametrize("cls", [DQN, MyDoubleDQN, MunchausenDQN])
def test_a_target_ignores_forbidden_actions(cls):
    model = tiny(cls, Forbidding)
    model.critic.forward = model.target_critic.forward = lambda _: torch.tensor([[1, 9, 3, 20.0]])
    masks = {"action_mask": [[False, False, True, False]], "next_action_mask": [[1, 0, 1, 0]]}
    masks["next_action_mask"] = np.array(masks["next_action_mask"], bool)
    batch = batch_of([[0, 0, 1]], [2], [1], [0.5], [[0, 0, 1]], **masks)
    assert model.td_target(batch).item() == pytest.approx(1 + 0.5 * 3)


@pytest.mark.parametrize(
    ("cls", "settings", "value"),
    [(QLearning, {}, 3), (Sarsa, {"expected": True, "epsilon": 0.2}, 0.1 * 1 + 0.9 * 3)],
)
def test_a_tables_target_ignores_them_too(cls, settings, value):
    model = cls(Forbidding, **settings)
    [q] = model.arrays
    q[1] = 1, 9, 3, 20
    transition = Transition(0, 0, 0, 1, 1, {"next_action_mask": np.array([1, 0, 1, 0], bool)})
    assert model.next_value(transition, q, q) == pytest.approx(value)


def test_an_n_step_transition_has_the_mask_of_its_own_next_observation():
    batch = stored(fit(tiny(DQN, Forbidding, n_step=2)))
    going_on = batch.discount > 0
    assert not batch.extras["action_mask"][:, :3][batch.obs.bool()].any()
    assert not batch.extras["next_action_mask"][going_on, :3][batch.next_obs[going_on].bool()].any()


def test_the_ratio_starts_at_one_and_the_entropy_counts_only_allowed_actions():
    class Checked(PPO):
        def before_epochs(self, batch):
            torch.testing.assert_close(self.ratio(batch), torch.ones(len(batch.reward)))
            self.entropies.append(self.distribution.entropy(self.output(batch)).mean().item())

    model = tiny(Checked, lambda: Forbidding(multi=True))
    model.entropies = []
    assert fit(model).entropies[0] == pytest.approx(2 * np.log(2), abs=1e-3)


def test_masks_compile():
    both_ways(DQN, env=Forbidding, double=True)


def test_taxi_is_learned_without_one_illegal_pickup():
    model = fit(QLearning("Taxi-v4", eval_every=0, eval_episodes=20))
    assert model.last_evaluation.mean > 5
    assert (model.values()[:, 4] != 0).sum() <= 16  # the states where a passenger can be picked up


def test_a_saved_policy_takes_masks_and_warns_without_one():
    train(tiny(DQN, "Taxi-v4"), "run")
    model = DQN.load_from_checkpoint("run")
    obs, info = gym.make("Taxi-v4").reset(seed=0)
    assert info["action_mask"][model.predict(obs, info["action_mask"])]
    with pytest.warns(UserWarning, match="trained with action masks"):
        model.predict(obs)
    assert fit(tiny(TDPrediction, "Taxi-v4", policy="run")).last_evaluation.mean == -20


def test_masks_can_be_switched_off():
    with pytest.raises(AssertionError):
        fit(tiny(DQN, Forbidding, action_masks=False))


@pytest.mark.parametrize(
    ("at_reset", "later", "message"),
    [
        ([1, 1], [1, 1, 1], "should have 2 entries, not 3"),
        ([1, 1], [0, 0], "allows no action"),
        (None, [1, 1], "Return it from every reset"),
    ],
)
def test_a_wrong_mask_is_named(at_reset, later, message):
    class Wrong(AnySpaces):
        def reset(self, **options):
            return super().reset(**options)[0], {"action_mask": at_reset} if at_reset else {}

        def step(self, action):
            return *super().step(action)[:4], {"action_mask": later}

    with pytest.raises(InputError, match=message):
        fit(tiny(DQN, lambda: Wrong(action_space=spaces.Discrete(2))))

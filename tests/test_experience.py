"""What reaches the replay buffer, and when batches come."""

import dataclasses

import numpy as np
import pytest
import torch
from helpers import assert_same_weights, fit, same_weights, stored, tiny
from hypothesis import given
from hypothesis import strategies as st
from torch.utils.data import IterableDataset
from toy_envs import AnySpaces, Counter, GoesBad

from rl_lightning import DDPG, TD3
from rl_lightning.common.errors import TrainingError
from rl_lightning.data.datasets import Experience
from rl_lightning.data.n_step import NStepWindow, Transition
from rl_lightning.data.replay import ReplayBuffer
from rl_lightning.envs.player import Step
from rl_lightning.functional.targets import bootstrap


def collect(env, steps, algorithm=DDPG, **settings):
    return fit(tiny(algorithm, env, steps=steps, warmup_steps=10_000, **settings))


def test_the_loader_holds_an_iterable_dataset():
    assert isinstance(tiny(DDPG).train_dataloader().dataset, IterableDataset)


@pytest.mark.parametrize("num_envs", [1, 3])
def test_no_transition_spans_a_reset_even_if_the_env_reuses_its_array(num_envs):
    model = collect(Counter, 18, num_envs=num_envs)
    batch = stored(model)
    pairs = list(zip(batch.obs[:, 0].tolist(), batch.next_obs[:, 0].tolist(), strict=True))
    assert sorted(pairs) == [(0, 1)] * 6 + [(1, 2)] * 6 + [(2, 3)] * 6
    assert model.trainer.callback_metrics["train/return"] == 3
    assert model.trainer.callback_metrics["train/length"] == 3


@pytest.mark.parametrize(("ending", "target"), [("truncated", 5.5), ("terminated", 1), ("both", 1)])
def test_only_termination_stops_the_bootstrap(ending, target):
    batch = stored(collect(lambda: Counter([1], ending), 1, gamma=0.9))
    assert bootstrap(batch.reward, batch.discount, torch.tensor([5.0])).item() == target


@pytest.mark.parametrize(
    ("ending", "targets"), [("terminated", [3, 4, 4]), ("truncated", [4, 6, 8])]
)
def test_n_step_targets(ending, targets):
    batch = stored(collect(lambda: Counter([1, 2, 4], ending), 6, gamma=0.5, n_step=3, num_envs=2))
    assert batch.next_obs.flatten().tolist() == [3] * 6
    assert bootstrap(batch.reward, batch.discount, torch.full((6,), 8.0)).tolist() == targets * 2


@given(st.lists(st.integers(-5, 5), min_size=1, max_size=12), st.integers(1, 5), st.booleans())
def test_every_step_gets_the_return_of_its_own_window(rewards, n, terminated):
    window, out, last = NStepWindow(n, 0.5), [], len(rewards) - 1
    for t, reward in enumerate(rewards):
        step = Step(t, 0, reward, t + 1, terminated and t == last, t == last, {})
        out += window.push(step, {"at": t, "next_at": t + 1})
    assert [transition.obs for transition in out] == list(range(len(rewards)))
    for t, transition in enumerate(out):
        taken = rewards[t : t + n]
        assert transition.reward == sum(0.5**k * reward for k, reward in enumerate(taken))
        assert transition.next_obs == t + len(taken)
        assert transition.extras == {"at": t, "next_at": transition.next_obs}
        ended = terminated and t + n > last
        assert transition.discount == (0 if ended else 0.5 ** len(taken))


@given(st.integers(1, 8), st.integers(1, 30))
def test_replay_draws_exactly_the_newest_transitions(capacity, count):
    buffer = ReplayBuffer(capacity, np.random.default_rng(0))
    for t in range(count):
        buffer.add(Transition(np.float32([t]), 0, float(t), 1.0, np.float32([t + 1]), {}))
    batch = buffer.sample(500)
    assert set(batch.reward.tolist()) == set(range(max(count - capacity, 0), count))
    assert torch.equal(batch.obs[:, 0] + 1, batch.next_obs[:, 0])


def test_extras_reach_the_batch_and_a_first_integer_does_not_round_the_rest():
    class Timed(DDPG):
        def extras(self, step):
            return {"half": step.info["time"] / 2 if step.obs[0] else 0}

    assert stored(collect(Counter, 3, Timed)).extras["half"].tolist() == [0, 1, 1.5]


def test_action_repeat_sums_rewards_and_counts_one_step():
    model = collect(lambda: Counter([1, 2, 4]), 2, action_repeat=2)
    assert stored(model).reward.tolist() == [3, 4]
    assert model.env_steps == 2


@pytest.mark.parametrize(
    ("settings", "updates"),
    [
        ({}, 150),
        ({"train_every": 10, "updates_per_train": 3}, 45),
        ({"num_envs": 4}, 150),
        ({"num_envs": 3, "train_every": 10}, 15),  # ends at step 201
    ],
)
def test_updates_follow_env_steps(settings, updates):
    model = fit(tiny(DDPG, **settings))
    assert model.updates == updates == model.experience.planned_updates()


def test_the_size_of_a_block_does_not_change_the_weights(monkeypatch):
    whole = fit(tiny(TD3, log_every=1000))
    monkeypatch.setattr(Experience, "block_steps", 7)
    assert_same_weights(whole, fit(tiny(TD3, log_every=1000)))


def test_a_seed_repeats_with_evaluation_on_or_off():
    first, second = tiny(TD3, eval_episodes=0), tiny(TD3, eval_every=30, eval_episodes=2)
    torch.rand(3)
    assert_same_weights(fit(first), fit(second))
    assert not same_weights(first, fit(tiny(TD3, seed=1)))


def test_neighbouring_seeds_and_evaluation_share_no_env_seed():
    seeds = []

    class Noting(AnySpaces):
        def reset(self, *, seed=None, options=None):
            seeds.extend([] if seed is None else [seed])
            return super().reset(seed=seed)

    for seed in (0, 1):
        collect(Noting, 4, num_envs=4, seed=seed, eval_episodes=3)
    assert len(set(seeds)) == len(seeds) == 14


@pytest.mark.parametrize("field", ["observation", "reward"])
def test_a_nan_from_the_env_is_named_with_its_step(field):
    with pytest.raises(TrainingError, match=f"{field} is NaN or infinite at env step 50"):
        fit(tiny(DDPG, lambda: GoesBad(field)))


def test_evaluation_of_an_endless_env_stops_at_the_cap_and_says_so(capsys):
    model = collect(lambda: Counter(ending="never"), 5, eval_max_steps=None)
    assert model.last_evaluation.lengths == [10_000]
    assert "after 10,000 steps and were cut" in capsys.readouterr().err


def test_evaluation_counts_long_episodes_as_often_as_short_ones():
    class Alternating(Counter):
        def reset(self, *, seed=None, options=None):
            self.rewards = [1] * (1 if len(self.rewards) != 1 else 10)
            return super().reset(seed=seed)

    assert tiny(DDPG, Alternating, num_envs=2).evaluate(4).mean == 5.5


def test_a_row_averages_updates_and_episodes_not_blocks(monkeypatch):
    class Recording(DDPG):
        def update(self, batch):
            self.record("count", float(self.updates))

    class Growing(Counter):
        def reset(self, *, seed=None, options=None):
            self.rewards = [1] * (len(self.rewards) + 1)
            return super().reset(seed=seed)

    monkeypatch.setattr(Experience, "block_steps", 7)
    model = fit(tiny(Recording, lambda: Growing([]), steps=10, warmup_steps=0))
    assert model.trainer.callback_metrics["count"] == 4.5
    assert model.trainer.callback_metrics["train/return"] == 2.5  # 1, 2 and 3, then 4


def test_a_short_run_reserves_only_what_it_can_fill_and_more_if_it_goes_on():
    model = fit(tiny(DDPG, Counter, buffer_size=10**12, steps=30))
    model.config = dataclasses.replace(model.config, steps=100)
    assert stored(fit(model)).obs[:, 0].tolist() == [step % 3 for step in range(100)]

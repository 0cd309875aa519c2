"""Prioritised replay."""

import numpy as np
import pytest
import torch
from helpers import batch_of, fit, fit_with_a_break, same_weights, tiny
from hypothesis import given
from hypothesis import strategies as st

from rl_lightning import DDPG, DQN, TD3
from rl_lightning.common.errors import InputError
from rl_lightning.data.n_step import Transition
from rl_lightning.data.prioritized import PRIORITY, PrioritizedReplay


def add(buffer):
    buffer.add(Transition(np.zeros(1), buffer.added, 0.0, 1.0, np.zeros(1), {}))


def buffer_with(priorities, capacity=10):
    """Each transition's action is its number."""
    buffer = PrioritizedReplay(capacity, np.random.default_rng(0), alpha=0.5, beta=lambda: 1.0)
    for _ in priorities:
        add(buffer)
    buffer.reprioritize(np.float32(priorities)[buffer.sample(2_000).action])
    return buffer


def test_probabilities_and_weights():
    batch = buffer_with([1, 4, 25]).sample(20_000)
    assert np.bincount(batch.action) / 20_000 == pytest.approx([0.125, 0.25, 0.625], abs=0.01)
    torch.testing.assert_close(batch.weight, torch.tensor([1, 0.5, 0.2])[batch.action])


def test_a_new_transition_gets_the_largest_priority_with_alpha_applied_once():
    buffer = buffer_with([1, 4, 25])
    add(buffer)
    assert buffer.tree.masses[:5] == pytest.approx([1, 2, 5, 5, 0])


def test_a_td_error_of_zero_stays_drawable():
    assert set(buffer_with([0, 0]).sample(100).action.tolist()) == {0, 1}


@given(st.integers(1, 3_000), st.integers(1, 3_000))
def test_only_stored_transitions_are_drawn(capacity, count):
    buffer = buffer_with([1], capacity)
    for _ in range(count - 1):
        add(buffer)
    drawn = buffer.sample(500).action
    assert count - len(buffer) <= drawn.min() <= drawn.max() < count


def test_a_draw_that_rounding_lands_on_an_empty_slot_is_made_again(monkeypatch):
    buffer = buffer_with([1, 1])
    draws = iter([np.array([0, 7]), np.array([1, 0])])
    monkeypatch.setattr(buffer.tree, "draw", lambda *_: next(draws))
    assert buffer.sample(2).action.tolist() == [1, 0]


def test_the_base_weights_a_loss_and_sets_priorities():
    batch = batch_of(
        [0] * 3, [0] * 3, [0] * 3, [0] * 3, [0] * 3, [1, 0.5, 0.2], priority=[-1.0] * 3
    )
    mean = DQN().mean_loss(batch, torch.tensor([1.0, 2, 10]))
    assert mean.item() == pytest.approx(4 / 3)
    model = DQN(huber_delta=1)
    errors = torch.tensor([0, -0.5, 3])
    model.mean_loss(batch, model.returns.loss(errors, torch.zeros(3)), prioritize=True)
    torch.testing.assert_close(batch.extras[PRIORITY], errors.abs())


@pytest.mark.parametrize("cls", [DDPG, TD3])
def test_actor_critics_use_it_with_n_step_and_resume(cls):
    def make(prioritized=True):
        beta = {"start": 0.4, "end": 1}
        return tiny(
            cls, prioritized=prioritized, n_step=3, buffer_size=90, importance_exponent=beta
        )

    model = fit(make())
    assert len(np.unique(model.buffer.tree.masses)) > 50
    assert same_weights(model, fit_with_a_break(make, 150))
    assert not same_weights(model, fit(make(prioritized=False)))


def test_priorities_that_cannot_fit_are_refused():
    with pytest.raises(InputError, match=r"take 40,000\.0 GB"):
        DQN(prioritized=True, buffer_size=1e13)

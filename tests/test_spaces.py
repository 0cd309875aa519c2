"""The canonical form of observations and actions, and the way back."""

import numpy as np
import pytest
from gymnasium import spaces
from helpers import fit, stored, tiny
from hypothesis import given
from hypothesis import strategies as st
from toy_envs import AnySpaces

from rl_lightning import DDPG, TD3
from rl_lightning.common.errors import InputError, TrainingError
from rl_lightning.envs.actions import actions_for
from rl_lightning.envs.observations import VectorObservations, observations_for
from rl_lightning.envs.spaces import describe, rebuild

UNEVEN = spaces.Box(np.float32([0, -10]), np.float32([1, 30]))
BLACKJACK = spaces.Tuple((spaces.Discrete(32), spaces.Discrete(11), spaces.Discrete(2)))
NESTED = spaces.Dict([("z", spaces.Box(0, 9, (2,))), ("a", spaces.Dict({"d": spaces.Discrete(2)}))])


def test_uneven_bounds():
    decode = actions_for(UNEVEN).decode
    assert decode(np.array([0.0, 0.0])).tolist() == [0.5, 10]
    assert decode(np.array([1.0, -1.0])).tolist() == [1, -10]


def test_noise_is_relative_to_the_bounds_and_replay_holds_unit_actions():
    log = []
    model = tiny(
        DDPG, lambda: AnySpaces(action_space=UNEVEN, log=log), steps=1050, train_every=5000,
        final_init=1e-6, eval_episodes=0,
    )  # fmt: skip
    actions = stored(fit(model)).action.numpy()
    np.testing.assert_allclose(np.std(log[50:], 0), [0.05, 2], rtol=0.08)
    np.testing.assert_allclose([0.5, 10] + actions * [0.5, 20], log, atol=1e-5)


@pytest.mark.parametrize(("low", "high"), [(-np.inf, np.inf), (0, np.inf), (-3.4e38, 3.4e38)])
def test_squashing_algorithms_refuse_unbounded_actions(low, high):
    space = spaces.Box(low, high, (1,))
    with pytest.raises(InputError, match="finite bounds"):
        TD3(lambda: AnySpaces(action_space=space))


def test_a_dimension_without_width_always_gets_its_value():
    log = []
    space = spaces.Box(np.float32([2, 0]), np.float32([2, 1]))
    fit(tiny(TD3, lambda: AnySpaces(action_space=space, log=log)))
    assert {action[0] for action in log} == {2}


def test_offset_discrete_spaces():
    assert [actions_for(spaces.Discrete(3, start=-1)).decode(a) for a in range(3)] == [-1, 0, 1]
    assert VectorObservations(spaces.Discrete(3, start=5)).encode(5).tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    "space",
    [
        spaces.Box(-1, 1, (2,), np.float64),
        spaces.Box(0, 9, (2,), np.int64),
        spaces.Box(0, 1, (2,), bool),
        spaces.Box(-1, 1, ()),
        spaces.MultiBinary(3),
        spaces.MultiDiscrete([2, 3], start=[1, -1]),
        BLACKJACK,
        NESTED,
    ],
    ids=str,
)
def test_any_observation_trains_and_predicts(space):
    actions = spaces.Box(-3, 5, (2, 3), np.float64)
    model = fit(tiny(TD3, lambda: AnySpaces(space, actions, np.array([1.0])), steps=60))
    assert stored(model).reward.tolist() == [1] * 60
    action = model.predict(space.sample())
    assert (action.shape, action.dtype) == ((2, 3), np.float64)
    assert model.predict([space.sample() for _ in range(4)]).shape == (4, 2, 3)
    assert rebuild(describe(space)) == space


def test_a_reward_of_two_numbers_is_an_error():
    with pytest.raises(TrainingError, match="reward should be one number"):
        fit(tiny(TD3, lambda: AnySpaces(reward=np.ones(2))))


def test_composite_observations_follow_the_order_of_the_space():
    assert observations_for(BLACKJACK, 1).spec.shape == (45,)
    encode = observations_for(rebuild(describe(NESTED)), 1).encode
    assert encode({"a": {"d": 1}, "z": [3, 4]}).tolist() == [3, 4, 0, 1]


def test_predict_takes_a_batch_as_a_vector_env_gives_it():
    model = tiny(TD3, lambda: AnySpaces(NESTED))
    batch = {"z": np.float32([[1, 2], [3, 4]]), "a": {"d": np.array([0, 1])}}
    np.testing.assert_allclose(
        model.predict(batch)[1], model.predict({"z": [3, 4], "a": {"d": 1}}), atol=1e-6
    )


def test_predict_names_a_wrong_shape():
    with pytest.raises(InputError, match=r"shape \(3,\).*not shape \(4,\)"):
        tiny(TD3).predict(np.zeros(4))


def test_text_is_refused():
    with pytest.raises(InputError, match="Text spaces are not supported"):
        TD3(lambda: AnySpaces(spaces.Text(5)))


@given(
    st.floats(-1e6, 1e6, width=32),
    st.floats(0, 1e6, width=32),
    st.floats(-3, 3),
    st.sampled_from([np.float32, np.float64, np.int32]),
)
def test_any_action_lands_inside_the_space(low, width, unit, dtype):
    space = spaces.Box(np.array([low], dtype), np.array([low + width], dtype), dtype=dtype)
    assert space.contains(actions_for(space).decode(np.array([unit])))

import numpy as np
import pytest
from helpers import fit

from rl_lightning import DQN, TDPrediction
from rl_lightning.callbacks import ExactError
from rl_lightning.common.errors import InputError
from rl_lightning.functional.exact import occupied_states
from rl_lightning.tasks.finite import Corridor, MaximizationBias

FROZEN = {"steps": 5, "lr": 0, "eval_episodes": 1, "eval_max_steps": 5}


@pytest.mark.parametrize(
    ("settings", "errors"),
    [
        ({"initial_value": 0.5}, [-2 / 6, -1 / 6, 0, 1 / 6, 2 / 6]),
        ({"policy": lambda obs: 1, "gamma": 0.5}, [1 / 16, 1 / 8, 1 / 4, 1 / 2, 1]),
        # Right with chance 3/4: V(0) = 3/4 V(1) and V(1) = 3/4 + 1/4 V(0), so 9/13 and 12/13.
        (
            {"policy": lambda obs: 1, "epsilon": 0.5, "target": "q", "env_kwargs": {"states": 2}},
            [0, 12 / 13, 9 / 13, 1],
        ),
    ],
)
def test_the_error_of_a_table_that_learns_nothing(settings, errors):
    logged = fit(TDPrediction(**FROZEN, **settings), ExactError()).trainer.callback_metrics
    assert logged["value/squared_error"] == pytest.approx(np.square(errors).sum())
    assert logged["value/rms_error"] == pytest.approx(np.sqrt(np.square(errors).mean()))


def test_only_states_in_which_an_agent_acts_are_counted():
    assert sorted({*range(70)} - {*occupied_states(Corridor().P, 0)}) == [9, 69]
    assert occupied_states(MaximizationBias().P, 0) == [0, 1]


@pytest.mark.parametrize(
    ("cls", "env", "settings", "message"),
    [
        (DQN, None, {}, "td-prediction"),
        (TDPrediction, "CartPole-v1", {}, "transition table"),
        (TDPrediction, "Taxi-v4", {}, "action_masks"),
        (TDPrediction, None, {"action_repeat": 2}, "action_repeat"),
        (TDPrediction, None, {"policy": lambda obs: np.random.randint(2)}, "only epsilon"),
        (TDPrediction, "Corridor", {"policy": lambda obs: 4, "gamma": 1}, "never ends"),
    ],
)
def test_where_the_table_would_mislead_it_is_refused(cls, env, settings, message):
    with pytest.raises(InputError, match=message):
        fit(cls(env, **FROZEN, **settings), ExactError())

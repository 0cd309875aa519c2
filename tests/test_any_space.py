"""Random spaces: an algorithm either keeps inside them, or names those that can."""

import re

import numpy as np
from gymnasium import spaces
from helpers import CLASSES, each_algorithm, fit, tiny
from hypothesis import given, settings
from hypothesis import strategies as st
from toy_envs import AnySpaces

from rl_lightning import A3C
from rl_lightning.common.errors import InputError

SHAPES = st.sampled_from([(), (1,), (3,), (2, 2)])


@st.composite
def boxes(draw):
    shape, dtype = draw(SHAPES), draw(st.sampled_from([np.float32, np.float64, np.int32]))
    low = draw(st.sampled_from([-1, 0, 2.5, -1000]))
    widths = [0, 1, 3, 1e4] if dtype is np.int32 else [0, 0.1, 2, 1e4, np.inf]
    high = [low + draw(st.sampled_from(widths)) for _ in range(int(np.prod(shape)))]
    return spaces.Box(np.full(shape, low, dtype), np.array(high, dtype).reshape(shape), dtype=dtype)


DISCRETE = st.builds(spaces.Discrete, st.integers(1, 4), start=st.integers(-2, 5))
MULTI = st.sampled_from([
    spaces.MultiBinary(2),
    spaces.MultiBinary([2, 2]),
    spaces.MultiDiscrete([3, 1], start=[-1, 4]),
    spaces.MultiDiscrete([[2, 3], [3, 2]], np.int8),
])  # fmt: skip
IMAGES = st.sampled_from([
    spaces.Box(0, 255, (7, 7, 3), np.uint8),
    spaces.Box(0, 1, (40, 40), np.float32),
    spaces.Box(0, 1, (2, 6, 5), bool),
])  # fmt: skip
OBSERVATIONS = st.recursive(
    DISCRETE | boxes() | MULTI | IMAGES,
    lambda inner: (
        st.lists(inner, min_size=1, max_size=2).map(spaces.Tuple)
        | st.dictionaries(st.sampled_from(["b", "a.c"]), inner, min_size=1).map(spaces.Dict)
    ),
    max_leaves=3,
)


@each_algorithm()
@settings(max_examples=10)
@given(
    obs=OBSERVATIONS,
    action=DISCRETE | boxes() | MULTI,
    frames=st.integers(1, 2),
    seed=st.integers(0, 9),
)
def test_every_action_is_inside_the_space(cls, obs, action, frames, seed):
    def make(cls):
        short = {"steps": 66, "log_every": 1000, "frame_stack": frames, "seed": seed}
        short |= {"workers": 1} if cls is A3C else {}  # or neither might finish a rollout
        return tiny(cls, lambda: AnySpaces(obs, action, reward=1.0), **short)

    try:
        model = make(cls)
    except InputError as error:
        named = re.search(r"Use (?:one of|networks:) ([\w, -]+?)(?:, or |\.$)", str(error))[1]
        names = named.split(", ")
        make(CLASSES[names[seed % len(names)]])
        return
    assert fit(model).updates  # the env checks each action
    space = model.task.observation_space
    assert action.contains(model.predict(space.sample()))
    assert all(map(action.contains, map(np.asarray, model.predict([space.sample()] * 2))))

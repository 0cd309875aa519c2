"""Small envs with known answers. Importing rl_lightning registers them with Gymnasium."""

import gymnasium as gym

NAMESPACE = "rl_lightning"

for _name, _entry_point, _time_limit in (
    ("RandomWalk", "finite:RandomWalk", None),
    ("MaximizationBias", "finite:MaximizationBias", None),
    ("Corridor", "finite:Corridor", 1_000),
    ("QuadraticBandit", "bandit:QuadraticBandit", None),
    ("PointMass", "point_mass:PointMass", 50),
):
    gym.register(
        f"{NAMESPACE}/{_name}-v0", f"{__name__}.{_entry_point}", max_episode_steps=_time_limit
    )

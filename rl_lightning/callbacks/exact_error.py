"""What a prediction method has learned, beside the true values."""

from contextlib import closing
from typing import Any

import numpy as np
import pytorch_lightning as pl

from rl_lightning.algorithms.prediction import TDPrediction
from rl_lightning.common import seeding
from rl_lightning.common.errors import InputError
from rl_lightning.envs.player import Player
from rl_lightning.functional.exact import occupied_states, policy_q


class ExactError(pl.Callback):
    """At each evaluation, logs `value/squared_error`, a sum, and `value/rms_error`.

    Both are over every state that an agent can be in, and with `target="q"` over its actions.
    """

    def setup(self, trainer: pl.Trainer, model: Any, stage: str) -> None:
        if not isinstance(model, TDPrediction):
            raise InputError("ExactError is for mc-prediction and td-prediction.")
        config = model.config
        for name, is_on in {
            "wrappers": config.wrappers,
            "action_repeat": config.action_repeat > 1,
            "frame_stack": config.frame_stack > 1,
            "from_pixels": config.from_pixels,
            "clip_rewards": config.clip_rewards,
            "action_masks": model.action_spec.masked,
            "a vector env": model.task.vector_size,
        }.items():
            if is_on:
                raise InputError(f"ExactError reads the env's own table, which leaves out {name}.")
        with seeding.globals_preserved(), closing(Player(model.task)) as player:
            table = getattr(player.env.unwrapped, "P", None)
            if table is None:
                raise InputError("ExactError needs an env with a transition table `P`.")
            self.states = occupied_states(table, start=player.env.reset(seed=0)[0])
            policy = model.probabilities(list(range(len(table))))
        try:
            q = policy_q(table, policy, config.gamma)
        except np.linalg.LinAlgError:
            raise InputError("This policy never ends, so its values need gamma below 1.") from None
        self.truth = (q if config.target == "q" else (policy * q).sum(1))[self.states]

    def on_train_epoch_end(self, trainer: pl.Trainer, model: Any) -> None:
        if model.env_steps > model.clock.evaluated_at:
            squares = np.square(model.value(self.states) - self.truth)
            model.record("value/squared_error", squares.sum())
            model.record("value/rms_error", np.sqrt(squares.mean()))

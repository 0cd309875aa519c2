"""For targets that need the next action: choose it before the update, and then really take it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rl_lightning.algorithms.base import Algorithm
from rl_lightning.envs.player import Step


class ChoosesAhead(Algorithm):
    """Puts `next_action` in each transition's extras. A subclass defines `behave`, not `act`."""

    def __init__(self, env: Any = None, **settings: Any) -> None:
        super().__init__(env, **settings)
        self._promised: list[Any] = [None] * self.config.num_envs
        self._next_actions: list[Any] = []

    def behave(self, obs: np.ndarray, mask: np.ndarray | None) -> Any:
        """The actions of the policy whose values are learned."""
        raise NotImplementedError

    def act(self, obs: np.ndarray, mask: np.ndarray | None = None) -> Any:
        def fresh(env: int) -> Any:
            return self.behave(obs[[env]], None if mask is None else mask[[env]])[0]

        return [fresh(env) if kept is None else kept for env, kept in enumerate(self._promised)]

    def after_step(self, steps: list[Step]) -> None:
        """A final observation gets an action too: a time limit bootstraps from it."""
        super().after_step(steps)
        mask = None if steps[0].mask is None else np.array([step.next_mask for step in steps])
        self._next_actions[:] = self.behave(np.array([step.next_obs for step in steps]), mask)
        for step, action in zip(steps, self._next_actions, strict=True):
            self._promised[step.env] = None if step.terminated or step.truncated else action

    def after_episode(self, env: int) -> None:
        super().after_episode(env)
        self._promised[env] = None

    def extras(self, step: Step) -> Mapping[str, Any]:
        """Called for the envs in order, after `after_step`."""
        return {**super().extras(step), "next_action": self._next_actions.pop(0)}

    def training_state(self) -> dict[str, Any]:
        return {**super().training_state(), "promised": list(self._promised)}

    def load_training_state(self, state: dict[str, Any]) -> None:
        super().load_training_state(state)
        self._promised[:] = state["promised"]

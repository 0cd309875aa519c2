"""From single steps to n-step transitions."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from rl_lightning.envs.player import Step


class Transition(NamedTuple):
    """One row of a `Batch`."""

    obs: Any
    action: Any
    reward: float
    discount: float
    next_obs: Any
    extras: Mapping[str, Any]


class NStepWindow:
    """The last steps of one env, waiting for the rewards that follow them.

    An extra whose name starts with `next_` describes `next_obs`, so it comes from the window's
    last step. Any other comes from its first.
    """

    def __init__(self, n: float, gamma: float) -> None:
        self.n, self.gamma = n, gamma
        self.waiting: list[Transition] = []

    def push(self, step: Step, extras: Mapping[str, Any]) -> list[Transition]:
        """Take a step, and return the transitions that it completes."""
        discount = 0.0 if step.terminated else self.gamma
        single = Transition(step.obs, step.action, step.reward, discount, step.next_obs, extras)
        if self.n == 1:
            return [single]
        self.waiting.append(single)
        if step.terminated or step.truncated:
            return self.flush()
        if len(self.waiting) < self.n:
            return []
        complete = self._joined(first_only=True)[0]
        del self.waiting[0]
        return [complete]

    def flush(self) -> list[Transition]:
        """End the episode here: every waiting step bootstraps from the last one."""
        complete = self._joined() if self.waiting else []
        self.waiting = []
        return complete

    def _joined(self, first_only: bool = False) -> list[Transition]:
        """For each waiting step, the transition from it to the end of the window."""
        last = self.waiting[-1]
        ahead = {name: value for name, value in last.extras.items() if name.startswith("next_")}
        joined, reward, discount = [], 0.0, 1.0
        for step in reversed(self.waiting):
            reward, discount = step.reward + step.discount * reward, step.discount * discount
            if not first_only or step is self.waiting[0]:
                extras = {**step.extras, **ahead}
                joined.append(
                    Transition(step.obs, step.action, reward, discount, last.next_obs, extras)
                )
        return joined[::-1]

    def state_dict(self) -> list[tuple[Any, ...]]:
        return [tuple(transition) for transition in self.waiting]

    def load_state_dict(self, state: list[tuple[Any, ...]]) -> None:
        self.waiting = [Transition(*fields) for fields in state]

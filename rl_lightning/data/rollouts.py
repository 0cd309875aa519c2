"""On-policy experience: gathered with the current weights, learned from, and thrown away."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from rl_lightning.common import seeding
from rl_lightning.data.batch import Batch, as_tensor
from rl_lightning.data.collector import Collector
from rl_lightning.data.datasets import Experience
from rl_lightning.envs.player import Step


@dataclass(frozen=True, kw_only=True)
class Rollout(Batch):
    """Single steps in the order that they happened: every tensor is (T, envs, ...)."""

    continues: Tensor
    """1 where the next row belongs to the same episode, else 0."""


@dataclass(frozen=True, kw_only=True)
class PolicyBatch(Batch):
    """Steps of a rollout, with what was worked out for them before any update."""

    advantage: Tensor
    value_target: Tensor
    old_output: Tensor
    """The output of the actor that chose the action."""
    old_log_prob: Tensor


class Learner(Protocol):
    def prepare(self, rollout: Rollout) -> PolicyBatch: ...

    def before_epochs(self, batch: PolicyBatch) -> None: ...

    def after_epochs(self, batch: PolicyBatch) -> None: ...


Entry = tuple[Step, Mapping[str, Any]]


class RolloutExperience(Experience):
    """Every `rollout_steps` steps of each env: `update_epochs` shuffled passes of minibatches."""

    block_steps = 2_500

    def __init__(self, collector: Collector, config: Any, learner: Learner) -> None:
        super().__init__(collector, config)
        self.learner = learner
        self.rng = seeding.generator(config.seed, "minibatches")
        self.entries: list[list[Entry]] = [[] for _ in range(config.num_envs)]

    def reseed(self, seed: int) -> None:
        super().reseed(seed)
        self.rng = seeding.generator(seed, "minibatches")

    def advance(self) -> Iterator[PolicyBatch]:
        entries, extras = self.entries, self.collector.extras
        for step in self.collector.step():
            entries[step.env].append((step, extras(step)))
        if sum(map(len, entries)) >= (size := self.config.rollout_steps * len(entries)):
            yield from self.learn_from(self._columns(size))

    def _columns(self, size: int) -> list[list[Entry]]:
        """Filler steps put a vector env's copies out of step. They then share a single column."""
        if all(len(entries) == self.config.rollout_steps for entries in self.entries):
            return self.entries
        for env in range(len(self.entries)):
            self.truncate(env)
        return [[entry for entries in self.entries for entry in entries][:size]]

    def learn_from(self, columns: Sequence[Sequence[Entry]]) -> Iterator[PolicyBatch]:
        batch = self.learner.prepare(_stack(columns, self.config.gamma))
        self.entries = [[] for _ in self.entries]
        self.learner.before_epochs(batch)
        for _ in range(self.config.update_epochs):
            yield from self.minibatches(batch)
        self.learner.after_epochs(batch)

    def minibatches(self, batch: PolicyBatch) -> list[PolicyBatch]:
        size, count = self.config.batch_size, len(batch.reward)
        if size is None or size >= count:
            return [batch]
        order = torch.from_numpy(self.rng.permutation(count)).to(batch.reward.device)
        return batch.map(lambda tensor: tensor.index_select(0, order)).split(size)

    def planned_updates(self) -> int:
        config = self.config
        samples = config.rollout_steps * config.num_envs
        per_epoch = -(-samples // (config.batch_size or samples))
        return int(config.steps // samples * config.update_epochs * per_epoch)

    def is_empty(self) -> bool:
        """Whether the next step begins a rollout."""
        return not any(self.entries)

    def truncate(self, env: int) -> None:
        if self.entries[env]:
            step, extras = self.entries[env][-1]
            self.entries[env][-1] = (step._replace(truncated=True), extras)

    def state_dict(self) -> dict[str, Any]:
        return {
            **super().state_dict(),
            "rng": self.rng.bit_generator.state,
            "entries": [_to_arrays(entries) for entries in self.entries],
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.rng.bit_generator.state = state["rng"]
        self.entries = [_from_arrays(arrays) for arrays in state["entries"]]


class EpisodeExperience(RolloutExperience):
    """Whole episodes, `episodes_per_update` from each env, one after another in a single column.

    An env that has its share waits for none: it plays on, and is reset after the update, since
    the episode that it is then in began under the old weights.
    """

    is_full: list[bool]

    def advance(self) -> Iterator[PolicyBatch]:
        for step in self.collector.step():
            entries = self.entries[step.env]
            if not self.is_full[step.env]:
                too_long = len(entries) + 1 >= self.config.rollout_steps
                step = step._replace(truncated=True) if too_long else step
                entries.append((step, self.collector.extras(step)))
                if step.terminated or step.truncated:
                    self._count(step.env)
        if all(self.is_full):
            episodes = [entry for entries in self.entries for entry in entries]
            self.is_full = [False] * len(self.entries)
            self.collector.restart()
            yield from self.learn_from([episodes])

    def _count(self, env: int) -> None:
        entries, config = self.entries[env], self.config
        episodes = sum(step.terminated or step.truncated for step, _ in entries)
        self.is_full[env] = (
            episodes >= config.episodes_per_update or len(entries) >= config.rollout_steps
        )

    def open(self) -> None:
        self.is_full = [False] * len(self.entries)
        super().open()
        for env in range(len(self.entries)):
            self._count(env)

    def minibatches(self, batch: PolicyBatch) -> list[PolicyBatch]:
        """Padded, with no weight, to a power of two, so that a few compiled shapes serve all."""
        count = len(batch.reward)
        size = max(1 << (count - 1).bit_length(), 64)
        rows = torch.arange(size, device=batch.reward.device)
        padded = batch.map(lambda tensor: tensor.index_select(0, rows % count))
        return [padded.replace(weight=padded.weight * (rows < count) * size / count)]

    def planned_updates(self) -> int:
        """A guess, for episodes of 200 steps: their lengths are not known in advance."""
        config = self.config
        return int(config.steps // (200 * config.episodes_per_update * config.num_envs)) + 1


def _to_arrays(entries: Sequence[Entry]) -> dict[str, Any]:
    steps, extras = zip(*entries, strict=True) if entries else ((), ({},))
    fields = zip(Step._fields[:6], zip(*steps, strict=True), strict=False)  # up to the info
    return {
        "steps": {name: np.array(values) for name, values in fields},
        "extras": {name: np.array([one[name] for one in extras]) for name in extras[0]},
    }


def _from_arrays(arrays: dict[str, Any]) -> list[Entry]:
    rest: tuple[Any, ...] = ({}, *Step._field_defaults.values())  # only needed in passing
    return [
        (Step._make((*fields, *rest)), {name: rows[t] for name, rows in arrays["extras"].items()})
        for t, fields in enumerate(zip(*arrays["steps"].values(), strict=True))
    ]


def _stack(columns: Sequence[Sequence[Entry]], gamma: float) -> Rollout:
    arrays = _to_arrays([entry for row in zip(*columns, strict=True) for entry in row])
    steps, extras = (
        {name: as_tensor(values).unflatten(0, (-1, len(columns))) for name, values in part.items()}
        for part in arrays.values()
    )
    terminated, truncated = steps.pop("terminated"), steps.pop("truncated")
    return Rollout(
        **steps,
        discount=gamma * (~terminated).float(),
        continues=(~(terminated | truncated)).float(),
        weight=torch.ones(terminated.shape),
        extras=extras,
    )

"""The IterableDatasets, which step the envs as their batches are consumed."""

import math
from collections import deque
from collections.abc import Iterator
from typing import Any

from torch.utils.data import IterableDataset

from rl_lightning.common import seeding
from rl_lightning.common.ranks import ranks
from rl_lightning.data.batch import Batch, collate
from rl_lightning.data.collector import Collector
from rl_lightning.data.n_step import NStepWindow, Transition
from rl_lightning.data.replay import ReplayBuffer
from rl_lightning.envs.player import Step
from rl_lightning.settings.schedule import crossings


class Experience(IterableDataset["Block"]):
    """One epoch of blocks. A block is a lazy iterator of batches, for one `training_step`.

    Lightning fetches one item ahead. Since a block does nothing until it is iterated, every
    action still comes from the newest weights, whatever the size of a block.
    """

    block_steps = 250
    """Env steps per block, enough to hide Lightning's cost per call."""
    unit = "env steps"
    """What the clock counts."""

    def __init__(self, collector: Collector, config: Any) -> None:
        self.collector, self.clock, self.config = collector, collector.clock, config
        self.halted = False
        """Set to end the block after the current step, where the run can be saved."""

    def __iter__(self) -> Iterator[Block]:
        return (Block(self, stop) for stop in self.clock.block_ends(self.config, self.block_steps))

    def advance(self) -> Iterator[Any]:
        """Step every env once, and yield the batches that are then due."""
        raise NotImplementedError

    def planned_updates(self) -> int:
        """How many batches the whole run will yield."""
        raise NotImplementedError

    def truncate(self, env: int) -> None:
        """The episode of copy `env` ends at its last step, because it could not be restored."""
        raise NotImplementedError

    def reseed(self, seed: int) -> None:
        """For one process among several, before it opens its envs."""
        self.collector.seed = seed

    def open(self) -> None:
        self.halted = False
        for env in self.collector.open():
            self.truncate(env)

    def state_dict(self) -> dict[str, Any]:
        return {"envs": self.collector.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.collector.load_state_dict(state["envs"])


class Block:
    """The batches from here to env step `stop`."""

    def __init__(self, experience: Experience, stop: int) -> None:
        self.experience, self.stop = experience, stop

    def __iter__(self) -> Iterator[Any]:
        experience = self.experience
        while experience.clock.env_steps < self.stop and not experience.halted:
            yield from experience.advance()


class TransitionExperience(Experience):
    """Steps become n-step transitions. A subclass says where those go, and what comes back."""

    def __init__(self, collector: Collector, config: Any) -> None:
        super().__init__(collector, config)
        n_step = config.n_step or math.inf
        self.windows = [NStepWindow(n_step, config.gamma) for _ in range(config.num_envs)]

    def keep(self, transition: Transition) -> None:
        raise NotImplementedError

    def collect(self) -> list[Step]:
        for step in (steps := self.collector.step()):
            extras = self.collector.extras(step)
            for transition in self.windows[step.env].push(self.stored_form(step), extras):
                self.keep(transition)
        return steps

    def stored_form(self, step: Step) -> Step:
        return step

    def truncate(self, env: int) -> None:
        for transition in self.windows[env].flush():
            self.keep(transition)

    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), "windows": [window.state_dict() for window in self.windows]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        for window, saved in zip(self.windows, state["windows"], strict=True):
            window.load_state_dict(saved)


class ReplayExperience(TransitionExperience):
    """After the warm-up, `updates_per_train` batches from replay every `train_every` env steps."""

    def __init__(self, collector: Collector, config: Any, buffer: ReplayBuffer) -> None:
        super().__init__(collector, config)
        self.buffer = buffer
        self._has_data = False

    @property
    def warmup_steps(self) -> int:
        """Transitions that the buffer began with count towards it."""
        return int(max(self.config.warmup_steps - self.buffer.prefilled, 0))

    def reseed(self, seed: int) -> None:
        super().reseed(seed)
        self.buffer.rng = seeding.generator(seed, "replay")

    def keep(self, transition: Transition) -> None:
        self.buffer.add(transition)

    def stored_form(self, step: Step) -> Step:
        return step if self.buffer.frames is None else self.buffer.frames.store(step)

    def truncate(self, env: int) -> None:
        super().truncate(env)
        if self.buffer.frames is not None:
            self.buffer.frames.end_episode(env)

    def advance(self) -> Iterator[Batch]:
        before = self.clock.env_steps
        self.collect()
        self._has_data = self._has_data or all(ranks.gather(self.buffer.added))
        if self._has_data:
            for _ in range(self._updates_between(before, self.clock.env_steps)):
                yield self.buffer.sample(self.config.batch_size)

    def _updates_between(self, before: int, after: int) -> int:
        config, warmup = self.config, self.warmup_steps
        before, after = max(before - warmup, 0), max(after - warmup, 0)
        return int(config.updates_per_train * crossings(before, after, config.train_every))

    def planned_updates(self) -> int:
        return self._updates_between(0, self.config.steps)

    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), "buffer": self.buffer.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.buffer.load_state_dict(state["buffer"])


class OfflineExperience(ReplayExperience):
    """A buffer that was filled beforehand, and no env. A step of the clock is one update."""

    unit = "updates"

    def open(self) -> None:
        self.halted = False

    def advance(self) -> Iterator[Batch]:
        self.clock.env_steps += 1
        yield self.buffer.sample(self.config.batch_size)

    def planned_updates(self) -> int:
        return int(self.config.steps)


class StreamExperience(TransitionExperience):
    """No replay: each transition is learned from once, in order, as soon as its batch is full.

    With no `batch_size`, the transitions come one by one and as plain numbers, for a table.
    """

    block_steps = 1_000

    def __init__(
        self, collector: Collector, config: Any, batch_size: int | None, skip: int = 0
    ) -> None:
        super().__init__(collector, config)
        self.batch_size, self.skip = batch_size, skip
        self.queue: deque[Transition] = deque()

    def keep(self, transition: Transition) -> None:
        if self.clock.env_steps > self.skip:
            self.queue.append(transition)

    def advance(self) -> Iterator[Batch | Transition]:
        self.collect()
        queue, size = self.queue, self.batch_size
        while len(queue) >= (size or 1):
            yield collate([queue.popleft() for _ in range(size)]) if size else queue.popleft()

    def planned_updates(self) -> int:
        return int(max(self.config.steps - self.skip, 0) // (self.batch_size or 1))

    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), "queue": [tuple(transition) for transition in self.queue]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.queue = deque(Transition(*fields) for fields in state["queue"])

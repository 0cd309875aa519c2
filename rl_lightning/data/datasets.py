"""The IterableDatasets, which step the envs as their batches are consumed."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from torch.utils.data import IterableDataset

from rl_lightning.data.batch import Batch
from rl_lightning.data.collector import Collector
from rl_lightning.data.n_step import NStepWindow
from rl_lightning.data.replay import ReplayBuffer
from rl_lightning.envs.player import Step
from rl_lightning.settings.schedule import crossings


class Experience(IterableDataset[Iterator[Any]]):
    """One epoch of blocks. A block is a lazy iterator of batches, for one `training_step`.

    Lightning fetches one item ahead. Since a block does nothing until it is iterated, every
    action still comes from the newest weights, whatever the size of a block.
    """

    def __init__(self, collector: Collector, config: Any) -> None:
        self.collector, self.clock, self.config = collector, collector.clock, config
        self.halted = False
        """Set to end the block after the current step, where the run can be saved."""

    def __iter__(self) -> Iterator[Iterator[Any]]:
        return map(self._block, self.clock.block_ends(self.config))

    def _block(self, stop: int) -> Iterator[Any]:
        while self.clock.env_steps < stop and not self.halted:
            yield from self.advance()

    def advance(self) -> Iterator[Any]:
        """Step every env once, and yield the batches that are then due."""
        raise NotImplementedError

    def planned_updates(self) -> int:
        """How many batches the whole run will yield."""
        raise NotImplementedError

    def truncate(self, env: int) -> None:
        """The episode of copy `env` ends at its last step, because it could not be restored."""
        raise NotImplementedError

    def open(self) -> None:
        self.halted = False
        for env in self.collector.open():
            self.truncate(env)

    def state_dict(self) -> dict[str, Any]:
        return {"envs": self.collector.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.collector.load_state_dict(state["envs"])


class ReplayExperience(Experience):
    """After the warm-up, `updates_per_train` batches from replay every `train_every` env steps."""

    def __init__(
        self,
        collector: Collector,
        config: Any,
        buffer: ReplayBuffer,
        extras: Callable[[Step], Mapping[str, Any]],
    ) -> None:
        super().__init__(collector, config)
        self.buffer, self.extras = buffer, extras
        self.windows = [NStepWindow(config.n_step, config.gamma) for _ in range(config.num_envs)]

    def advance(self) -> Iterator[Batch]:
        before = self.clock.env_steps
        for window, step in zip(self.windows, self.collector.step(), strict=True):
            for transition in window.push(step, self.extras(step)):
                self.buffer.add(transition)
        if len(self.buffer):
            for _ in range(self._updates_between(before, self.clock.env_steps)):
                yield self.buffer.sample(self.config.batch_size)

    def _updates_between(self, before: int, after: int) -> int:
        config = self.config
        before, after = max(before - config.warmup_steps, 0), max(after - config.warmup_steps, 0)
        return int(config.updates_per_train * crossings(before, after, config.train_every))

    def planned_updates(self) -> int:
        return self._updates_between(0, self.config.steps)

    def truncate(self, env: int) -> None:
        for transition in self.windows[env].flush():
            self.buffer.add(transition)

    def state_dict(self) -> dict[str, Any]:
        windows = [window.state_dict() for window in self.windows]
        return {**super().state_dict(), "windows": windows, "buffer": self.buffer.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.buffer.load_state_dict(state["buffer"])
        for window, saved in zip(self.windows, state["windows"], strict=True):
            window.load_state_dict(saved)

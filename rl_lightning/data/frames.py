"""Image observations for replay, with each frame kept once."""

from typing import Any

import numpy as np

from rl_lightning.envs.player import Step
from rl_lightning.specs import ObservationSpec

GROWTH_BYTES = 32 * 2**20


class FrameStore:
    """Stacks overlap, and each `next_obs` is the next `obs`, so a step adds one new frame.

    The first step of an episode adds two, so nobody knows in advance how many frames a full
    buffer holds. The slots therefore form a ring in which the oldest is reused once no
    transition can refer to it, and a new one is put in otherwise.
    """

    def __init__(self, spec: ObservationSpec, capacity: int, num_envs: int, n_step: int) -> None:
        self.spec = spec
        self.lifetime = capacity + (spec.frames + 2 * n_step) * num_envs
        """Steps after its arrival at which a frame has left every window and the buffer."""
        self.depth = spec.shape[0] // spec.frames
        self.frames = np.zeros((0, self.depth, *spec.shape[1:]), spec.dtype)
        if spec.parts:
            self.frames = self._packed(self.frames)
        self.links = np.zeros((0, 2), np.int64)
        """For each slot: the step at which its frame came, and the next slot in the ring."""
        self.used = self.newest = self.steps = 0
        self.latest: list[list[int]] = [[] for _ in range(num_envs)]

    def store(self, step: Step) -> Step:
        """The step with frame numbers in place of its observations."""
        self.steps += 1
        obs = self.latest[step.env] or self._first_stack(step.obs)
        next_obs = [*obs[1:], self._add(step.next_obs[-self.depth :])]
        self.latest[step.env] = [] if step.terminated or step.truncated else next_obs
        return step._replace(obs=np.array(obs, np.int32), next_obs=np.array(next_obs, np.int32))

    def end_episode(self, env: int) -> None:
        self.latest[env] = []

    def _first_stack(self, obs: np.ndarray) -> list[int]:
        """A stack starts out as the first frame of its episode, repeated."""
        return [self._add(obs[-self.depth :])] * self.spec.frames

    def _add(self, frame: np.ndarray) -> int:
        slot = int(self.links[self.newest, 1]) if self.used else 0
        if not self.used or self.steps - self.links[slot, 0] <= self.lifetime:
            if self.used == len(self.frames):
                self._grow()
            self.links[self.used, 1] = slot
            slot = self.links[self.newest, 1] = self.used
            self.used += 1
        frame = self._packed(frame) if self.spec.parts else frame
        self.frames[slot], self.links[slot, 0], self.newest = frame, self.steps, slot
        return slot

    def _packed(self, frame: np.ndarray) -> np.ndarray:
        """A vector of pixels and other numbers, as one byte for a pixel and four for the rest."""
        pixels, rest = np.split(frame, [self.spec.pixel_bytes], axis=-1)
        return np.concatenate([pixels.astype(np.uint8), rest.view(np.uint8)], axis=-1)

    def _grow(self) -> None:
        """In place: the system remaps the memory, where a copy would need twice as much."""
        frame_bytes = self.frames.itemsize * int(np.prod(self.frames.shape[1:]))
        slots = self.used + min(max(GROWTH_BYTES // frame_bytes, 1), self.lifetime)
        self.frames.resize((slots, *self.frames.shape[1:]), refcheck=False)
        self.links.resize((slots, 2), refcheck=False)

    def stack(self, numbers: np.ndarray) -> np.ndarray:
        """(B, frames) -> (B, *spec.shape)."""
        frames = self.frames.take(numbers, 0)
        if self.spec.parts:
            pixels, rest = np.split(frames, [self.spec.pixel_bytes], axis=-1)
            frames = np.concatenate([pixels, rest.view(np.float32)], axis=-1)
        return frames.reshape(len(numbers), *self.spec.shape)

    def adopt(self, state: dict[str, Any], numbers: np.ndarray) -> None:
        """Take another run's frames. Its transitions, the oldest first, refer to `numbers`."""
        self.load_state_dict({**state, "latest": [[] for _ in self.latest]})
        # That run may have had a longer lifetime. Now no frame is older than its transition.
        self.steps = int((self.links[numbers[:, 0], 0] + np.arange(len(numbers), 0, -1)).min())

    def state_dict(self) -> dict[str, Any]:
        """The arrays are views, good until the next step."""
        return {
            "frames": self.frames[: self.used],
            "links": self.links[: self.used],
            "counters": [self.used, self.newest, self.steps],
            "latest": list(self.latest),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.frames, self.links = state["frames"].copy(), state["links"].copy()
        self.used, self.newest, self.steps = state["counters"]
        self.latest = list(state["latest"])

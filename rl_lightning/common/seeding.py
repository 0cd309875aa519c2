"""Independent random streams from one seed, and the state of the global generators."""

import random
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch


def derive(seed: int, purpose: str, index: int = 0) -> int:
    """A seed for one purpose. Unlike with `seed + index`, neighbouring runs share no stream."""
    sequence = np.random.SeedSequence(seed, spawn_key=(zlib.crc32(purpose.encode()), index))
    return int(sequence.generate_state(1)[0] >> 1)  # 31 bits: some envs pass it on as a C int


def generator(seed: int, purpose: str) -> np.random.Generator:
    return np.random.default_rng(derive(seed, purpose))


def seed_globals(seed: int, purpose: str) -> None:
    """Seed the generators that losses, and users' envs, draw from without naming one."""
    random.seed(derive(seed, purpose, 0))
    np.random.seed(derive(seed, purpose, 1))
    torch.manual_seed(derive(seed, purpose, 2))


def global_state() -> dict[str, Any]:
    return {
        "python": random.getstate(),
        "numpy": np.random.get_state(legacy=False),
        "torch": torch.get_rng_state(),
        "cuda": torch.cuda.get_rng_state() if torch.cuda.is_initialized() else None,
    }


def set_global_state(state: dict[str, Any]) -> None:
    random.setstate(state["python"])
    np.random.set_state(state["numpy"])
    torch.set_rng_state(state["torch"].clone())
    if state["cuda"] is not None and torch.cuda.is_available():
        torch.cuda.set_rng_state(state["cuda"].clone())


@contextmanager
def globals_preserved() -> Iterator[None]:
    """Whatever is drawn or seeded inside leaves no trace on the global generators."""
    state = global_state()
    try:
        yield
    finally:
        set_global_state(state)

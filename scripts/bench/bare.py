"""Two runners without torch: RLtools, which is C++, and a table in a bare NumPy loop."""

import sys

import gymnasium as gym
import numpy as np
from cells import CELLS, Cell
from turns import serve


def rltools_step(cell: Cell):
    from rltools import SAC

    def make_env() -> gym.Env:
        env = gym.wrappers.RescaleAction(gym.make(cell.env), np.float32(-1), np.float32(1))
        env.reset(seed=0)
        return env

    sizes = {"BATCH_SIZE": cell.batch_size, "HIDDEN_DIM": cell.hidden_sizes[0]}
    options = {f"{net}_{name}": n for net in ("ACTOR", "CRITIC") for name, n in sizes.items()}
    options |= {"STEP_LIMIT": 1_000_000, "N_WARMUP_STEPS": cell.warmup_steps}
    return SAC(make_env, enable_evaluation=False, **options).State(0).step


def table_steps(cell: Cell):
    env, rng = gym.make(cell.env), np.random.default_rng(0)
    q = np.zeros((env.observation_space.n, env.action_space.n))
    state, info = env.reset(seed=0)
    while True:
        row, allowed = q[state], range(q.shape[1])
        if "action_mask" in info:
            allowed = np.flatnonzero(info["action_mask"])
            row = row[allowed]
        action = allowed[rng.integers(len(row)) if rng.random() < 0.1 else row.argmax()]
        after, reward, terminated, truncated, info = env.step(action)
        ahead = q[after][info["action_mask"] != 0] if "action_mask" in info else q[after]
        target = reward + 0.99 * (not terminated) * ahead.max()
        q[state, action] += 0.1 * (target - q[state, action])
        state, info = env.reset() if terminated or truncated else (after, info)
        yield


def main(peer: str, name: str, *_: str) -> None:
    cell = CELLS[name]
    step = rltools_step(cell) if peer == "RLtools" else table_steps(cell).__next__
    serve(lambda steps: [step() for _ in range(steps)])


if __name__ == "__main__":
    main(*sys.argv[1:])

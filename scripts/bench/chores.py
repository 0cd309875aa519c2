"""What surrounds training: predicting, evaluating, saving, resuming and reporting."""

import contextlib
import io
import json
import time
from pathlib import Path
from statistics import median

import numpy as np
import pytorch_lightning as pl
import stable_baselines3 as sb3
from processes import header, row
from stable_baselines3.common.evaluation import evaluate_policy

import rl_lightning
from rl_lightning import ablate, report

ENV, FILLED, ROUNDS = "Pendulum-v1", 20_000, 5


def milliseconds(*functions, repeats: int = 1) -> list[float]:
    """The median of each, taken in turns."""
    times = [[] for _ in functions]
    for _ in range(ROUNDS):
        for function, taken in zip(functions, times, strict=True):
            started = time.perf_counter()
            for _ in range(repeats):
                function()
            taken.append(1_000 * (time.perf_counter() - started) / repeats)
    return [median(taken) for taken in times]


def compare(algo: str, width: int) -> None:
    """SAC and TD3 have 20,000 transitions in replay, which saving and resuming include."""
    sizes, cls, run = [width] * 2, getattr(rl_lightning, algo), f"{algo}-{width}"
    settings = {
        "steps": FILLED,
        "warmup_steps": FILLED - 10,
        "eval_every": 0,
        "hidden_sizes": sizes,
    }
    rl_lightning.train(ours := cls(ENV, **settings), run, trainer={"enable_progress_bar": False})
    theirs = getattr(sb3, algo)(
        "MlpPolicy",
        ENV,
        buffer_size=FILLED,
        learning_starts=FILLED - 10,
        policy_kwargs={"net_arch": sizes},
    ).learn(FILLED)
    one, many = np.zeros(3, np.float32), np.zeros((1_024, 3), np.float32)

    def predict(obs):
        return lambda: ours.predict(obs), lambda: theirs.predict(obs, deterministic=True)

    def our_resume():
        trainer = pl.Trainer(
            logger=False,
            enable_checkpointing=False,
            enable_model_summary=False,
            enable_progress_bar=False,
        )
        trainer.fit(cls(ENV, **settings), ckpt_path="saved.ckpt")

    chores = {
        "predict one": (*predict(one), 100),
        "predict 1,024": (*predict(many), 3),
        "evaluate 5 episodes": (
            lambda: ours.evaluate(5),
            lambda: evaluate_policy(theirs, theirs.get_env(), 5),
            1,
        ),
        "save": (
            lambda: ours.trainer.save_checkpoint("saved.ckpt", weights_only=False),
            lambda: (theirs.save("saved"), theirs.save_replay_buffer("replay")),
            1,
        ),
        "load to act": (lambda: cls.load_from_checkpoint(run), lambda: theirs.load("saved"), 1),
        "load to resume": (
            our_resume,
            lambda: theirs.load("saved").load_replay_buffer("replay"),
            1,
        ),
    }
    for name, (*functions, repeats) in chores.items():
        times = milliseconds(*functions, repeats=repeats)
        row(
            f"{algo}, width {width:,}",
            name,
            *(f"{t:,.3g}" for t in times),
            f"{times[1] / times[0]:.1f}x",
        )


def time_report() -> None:
    base = {"algo": "q-learning", "steps": 2_000, "eval_every": 100, "eval_episodes": 1}
    variants = {f"lr {lr}": {"lr": lr} for lr in (0.1, 0.2, 0.4, 0.8)}
    Path("study.yaml").write_text(json.dumps({"base": base, "variants": variants, "seeds": 10}))
    with contextlib.redirect_stdout(io.StringIO()):
        ablate.main(["study.yaml", "--out", "study"])
        [taken] = milliseconds(lambda: report.main(["study"]))
    row("40 runs", "report", f"{taken:,.0f}", "", "")


if __name__ == "__main__":
    header("Model", "Chore", "Ours, ms", "SB3", "SB3 / ours")
    compare("TD3", 32)
    compare("SAC", 1_024)
    time_report()

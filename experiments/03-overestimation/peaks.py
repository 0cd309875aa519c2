"""The critic over the actions of one state, beside what those actions really bring.

It reads the runs of bias-ddpg.yaml.
"""

import csv
import itertools
from pathlib import Path

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure

from rl_lightning import Algorithm

STUDY, OUT = Path("studies/bias-ddpg"), Path("studies/peaks")
TORQUES = np.linspace(-1, 1, 21)
EPISODES = 3
HORIZON = 500


def play(model, env, seed, first_actions=()):
    """(obs, action, reward) of an episode in which the actor takes over after these actions."""
    obs, terminated, steps = env.reset(seed=seed)[0], False, []
    while not terminated and len(steps) < len(first_actions) + HORIZON:
        action = (
            first_actions[len(steps)] if len(steps) < len(first_actions) else model.predict(obs)
        )
        next_obs, reward, terminated, *_ = env.step(action)
        steps.append((obs, action, reward))
        obs = next_obs
    return steps


def profile(model, env, seed, joint):
    """Half way through an episode, vary one torque. The actor's own comes last."""
    steps = play(model, env, seed)
    now = len(steps) // 2
    before, (obs, chosen, _) = [action for _, action, _ in steps[:now]], steps[now]
    actions = np.tile(chosen, (len(TORQUES) + 1, 1))
    actions[:-1, joint] = TORQUES
    predicted = model.q_value(np.tile(np.float32(obs), (len(actions), 1)), actions)
    real = []
    for action in actions:
        rewards = [reward for *_, reward in play(model, env, seed, [*before, action])[now:]]
        real.append(np.polynomial.polynomial.polyval(model.config.gamma, rewards))
    return chosen[joint], predicted - predicted[-1], np.array(real) - real[-1]


def main():
    with (STUDY / "results.csv").open() as file:
        runs = list(csv.DictReader(file))
    figure = Figure(figsize=(11, 5), layout="constrained")
    panels = figure.subplots(2, len(runs) // 2, sharex=True, squeeze=False)
    rows = [("variant", "seed", "promised_gain", "real_gain", "correlation")]
    for run, axes in zip(runs, panels.flat, strict=True):
        model = Algorithm.load_from_checkpoint(STUDY / run["run"])
        env = gym.make(run["env"]).unwrapped
        cases = itertools.product(range(EPISODES), range(env.action_space.shape[0]))
        chosen, predicted, real = map(
            np.array, zip(*(profile(model, env, *c) for c in cases), strict=True)
        )
        axes.plot(TORQUES, predicted[0, :-1], color="#D55E00", label="the critic")
        axes.plot(TORQUES, real[0, :-1], ".-", color="#0072B2", label="the real return")
        axes.plot(chosen[0], 0, "k*", markersize=12, label="the actor's choice")
        axes.set_title(f"{run['variant']}, seed {run['seed']}", fontsize=10)
        agreement = np.mean([np.corrcoef(pair)[0, 1] for pair in zip(predicted, real, strict=True)])
        gains = -predicted[:, :-1].mean(), -real[:, :-1].mean()  # over a random torque
        rows.append((run["variant"], run["seed"], *(f"{x:.3f}" for x in (*gains, agreement))))
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False
    )
    figure.supxlabel("torque on the thigh", fontsize=10)
    figure.supylabel("value, less that of the actor's choice", fontsize=10)
    (OUT / "figures").mkdir(parents=True, exist_ok=True)
    figure.savefig(OUT / "figures/critic.png", dpi=150)
    with (OUT / "results.csv").open("w") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)
    print(f"Wrote {OUT}.")


if __name__ == "__main__":
    main()

"""How much of each stream's saliency lies in the chicken's lane and the next one up.

It reads the runs of freeway.yaml.
"""

import csv
from pathlib import Path

import numpy as np

from rl_lightning import Algorithm
from rl_lightning.callbacks.saliency import draw_episode, episode_saliency

STUDY, OUT = Path("studies/freeway"), Path("studies/attention")
STEPS = 500
CHICKEN_COLUMN, CHICKEN_SHADE = 4, 0.35


def shares_near(maps):
    for frame, value, advantage in maps:
        for row in np.flatnonzero(np.isclose(frame[:, CHICKEN_COLUMN], CHICKEN_SHADE)):
            yield [
                heat[max(row - 1, 0) : row + 1].sum() / heat.sum() for heat in (value, advantage)
            ]


def main():
    with (STUDY / "results.csv").open() as file:
        runs = list(csv.DictReader(file))
    (OUT / "figures").mkdir(parents=True, exist_ok=True)
    rows = [("seed", "value_share_near", "advantage_share_near")]
    for run in runs:
        model = Algorithm.load_from_checkpoint(STUDY / run["run"])
        shares = np.mean(list(shares_near(episode_saliency(model, STEPS, seed=0))), 0)
        rows.append((run["seed"], *(f"{share:.3f}" for share in shares)))
        draw_episode(model, OUT / f"figures/seed-{run['seed']}.png", steps=24, seed=0)
    with (OUT / "results.csv").open("w") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)
    print(f"Wrote {OUT}.")


if __name__ == "__main__":
    main()

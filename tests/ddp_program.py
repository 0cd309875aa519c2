"""Run by test_devices.py. Each of two processes trains, and saves what it has ended with."""

import torch
from helpers import CLASSES, fit, fit_with_a_break, tiny

TWO = {"devices": 2, "strategy": "ddp"}
CASES = {
    "td3": {"batch_norm": True, "n_step": 3, "warmup_steps": 0},
    "dqn": {},
    "rainbow": {},
    "ppo": {},
    "ppo-penalty": {},
}

for name, settings in CASES.items():

    def make(name=name, settings=settings):
        return tiny(CLASSES[name], steps=300, **settings)

    whole = fit(make(), **TWO)
    result = {
        "whole": whole.state_dict(),
        "resumed": fit_with_a_break(make, 150, **TWO).state_dict(),
        "counts": (whole.env_steps, whole.updates),
        "last_obs": torch.tensor(whole.experience.collector.state_dict()[0]["obs"]),
    }
    torch.save(result, f"{name}-{whole.global_rank}.pt")

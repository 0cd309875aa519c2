import os
import tempfile

import pytest
from hypothesis import settings

os.environ.update(WANDB_MODE="offline", WANDB_ERROR_REPORTING="false", SDL_VIDEODRIVER="dummy")
_WANDB_HOME = tempfile.TemporaryDirectory()
os.environ.update(WANDB_DATA_DIR=_WANDB_HOME.name, WANDB_CACHE_DIR=_WANDB_HOME.name)
os.environ.setdefault("OMP_NUM_THREADS", "1")  # tests run two at a time

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def auto_plans_for_a_cold_cache(request, monkeypatch):
    if "auto" not in request.node.name:
        monkeypatch.setattr("rl_lightning.acceleration.planning.GAIN_WORTH_COMPILING", 200_000)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

"""What earlier releases stored keeps opening. Add a folder for each format, and change none."""

import shutil
from pathlib import Path

import pytest
from helpers import ROOT, cli, rows, summary
from test_resume import numbers
from test_studies import table, written

from rl_lightning import Algorithm, ablate

STORED = ROOT / "tests/stored"


def name(path):
    return f"{path.parent.name}-{path.name}"


@pytest.mark.parametrize("run", sorted(STORED.glob("*/run-*")), ids=name)
def test_a_run_evaluates_and_resumes(run):
    shutil.copytree(run, "run")
    for checkpoint, score in (("last", "eval_return_mean"), ("best", "best_eval_return")):
        model = Algorithm.load_from_checkpoint(f"run/checkpoints/{checkpoint}.ckpt")
        assert model.evaluate().mean == pytest.approx(summary(run)[score], rel=1e-3)
    cli("--resume run --steps 200")
    assert numbers("run")[: len(rows(run))] == numbers(run)
    assert summary("run")["updates"] > summary(run)["updates"]


@pytest.mark.parametrize("study", sorted(STORED.glob("*/study")), ids=name)
def test_a_study_keeps_its_runs(study):
    shutil.copytree(study, "S")
    before = written()
    ablate.main([str(study.with_suffix(".yaml")), "--out", "S"])
    assert written() == before
    assert table() == table(study)
    assert Path("S/report.html").exists()

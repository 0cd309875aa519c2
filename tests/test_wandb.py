"""Weights & Biases, through the real client, offline."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import wandb
import yaml
from helpers import ROOT, cli, flags, rows, run, summary, tiny_settings
from test_studies import study
from wandb.sdk.launch.sweeps.utils import create_sweep_command_args

from rl_lightning import TD3

SMALL = flags(tiny_settings(TD3, algo="td3"))


def wandb_records(path):
    command = [sys.executable, "-m", "wandb", "leet", "inspect", "--json", str(path)]
    out = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [json.loads(line) for line in out.splitlines()]


def test_wandb_gets_the_config_and_metrics_against_env_steps(monkeypatch, tmp_path):
    for name in ("WANDB_MODE", "WANDB_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("NETRC", str(tmp_path / "no-login"))
    monkeypatch.setenv("WANDB_BASE_URL", "http://127.0.0.1:9")
    cli("--out one --wandb.project 2027", *SMALL)
    cli("--out two --wandb.project 2027", *SMALL)
    cli("--resume two --steps 300")
    [first], second = (
        sorted(Path(name).glob("wandb/offline-run-*/*.wandb")) for name in ("one", "two")
    )
    assert first.name != second[0].name == second[1].name  # a run each, and the same one on resume
    records = wandb_records(first)
    assert {"glob_name": "*", "step_metric": "env_steps"}.items() <= [
        record["metric"] for record in records if record["type"] == "metric"
    ][-1].items()
    config = [record["config"]["update"] for record in records if record["type"] == "config"]
    assert any(part.get("policy_delay") == 2 and part["algo"] == "td3" for part in config)
    history = [record["history"]["item"] for record in records if record["type"] == "history"]
    assert [row["env_steps"] for row in history] == [50, 100, 150, 200]
    assert history[-1]["eval/return"] == pytest.approx(summary("one")["eval_return_mean"])


def recorded(folder, kind):
    [path] = Path(folder).glob("wandb/offline-run-*/*.wandb")
    return [record[kind] for record in wandb_records(path) if record["type"] == kind]


def test_a_study_has_a_run_for_each_run_and_one_for_the_report():
    found = study("--wandb.project", "p", variants={"a": {}, "b / c": {"double": True}}, seeds=1)
    [first], [second] = (recorded(Path("S", row["run"]), "run") for row in found)
    assert first["run_id"] != second["run_id"]
    assert (second["project"], second["run_group"], second["job_type"]) == ("p", "S", "b / c")
    config = second["config"]["update"]
    for part in recorded(Path("S", found[1]["run"]), "config"):
        config |= part["update"]
    expected = {"study": "S", "variant": "b / c", "seed": 0, "double": True, "lr.start": 0.5}
    assert expected.items() <= config.items()
    assert recorded("S", "run")[0]["job_type"] == "report"
    [table] = Path("S/wandb").glob("offline-*/files/media/table/results*.json")
    assert [row[0] for row in json.loads(table.read_text())["data"]] == ["a", "b / c"]
    assert len(list(Path("S/wandb").glob("offline-*/files/media/images/figures/*.png"))) == 5


def test_checkpoints_and_a_video_are_uploaded_only_when_asked_for():
    cli("--out plain --wandb.project p", *SMALL)
    cli("--out asked --wandb.project p --wandb.checkpoints --wandb.video", *SMALL)
    assert not recorded("plain", "artifact")
    assert not list(Path("plain").rglob("*.gif"))
    [artifact] = recorded("asked", "artifact")
    assert "best.ckpt" in json.dumps(artifact)
    assert list(Path("asked/wandb").glob("offline-*/files/media/videos/*.gif"))


def test_the_example_sweep_as_an_agent_runs_it():
    sweep = yaml.safe_load((ROOT / "docs/examples/sweep.yaml").read_text())
    chosen = {
        name: {"value": range_.get("value") or range_.get("values", [range_.get("min")])[0]}
        for name, range_ in sweep["parameters"].items()
    }
    Path("chosen.yaml").write_text(yaml.dump({"wandb_version": 1, **chosen}))
    agent = {"WANDB_SWEEP_ID": "s1", "WANDB_RUN_ID": "r1", "WANDB_PROJECT": "p"}
    arguments = create_sweep_command_args({"args": chosen})["args"]
    module = sweep["program"].removeprefix("rl_lightning.")
    done = run(module, *arguments, "--steps=50", WANDB_SWEEP_PARAM_PATH="chosen.yaml", **agent)
    assert done.returncode == 0, done.stderr
    [folder] = Path("runs").iterdir()
    [record] = recorded(folder, "run")
    assert (record["run_id"], record["sweep_id"], record["project"]) == ("r1", "s1", "p")
    assert sweep["metric"]["name"] in recorded(folder, "history")[-1]["item"]
    config = yaml.safe_load((folder / "config.yaml").read_text())
    assert (config["lr"], config["batch_norm"], config["max_grad_norm"]) == (1e-4, True, None)


@pytest.mark.parametrize("broken", ["init", "define_metric", "log", "log_artifact", "finish"])
def test_trouble_with_wandb_costs_no_training(broken, monkeypatch, capsys):
    def fail(*_, **__):
        raise ConnectionError("the service has gone")

    monkeypatch.setattr(wandb if broken == "init" else wandb.Run, broken, fail)
    cli("--out run --wandb.project p --wandb.checkpoints", *SMALL)
    assert summary("run")["env_steps"] == 200
    assert len(rows("run")) == 4
    assert capsys.readouterr().err.count("the service has gone") == 1
    monkeypatch.undo()
    wandb.teardown()

"""The command line, the run folder and W&B."""

import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import av
import pytest
import yaml
from helpers import assert_same_weights, cli, flags, rows, run, summary, tiny, tiny_settings
from PIL import Image

from rl_lightning import DDPG, TD3, evaluate, train
from rl_lightning.common.errors import InputError
from rl_lightning.common.registry import ALGORITHMS
from rl_lightning.runs.folder import RunFolder

SMALL = flags(tiny_settings(TD3, algo="td3"))


def test_a_run_writes_its_folder_and_only_plain_lines(capsys):
    done = run("fit", *flags(tiny_settings(TD3, algo="TD3", eval_max_steps=200)))
    [folder] = Path("runs").iterdir()
    assert done.returncode == 0
    assert done.stderr == "Preset for Pendulum-v1: gamma=0.98, lr=0.002, tau=0.01\n"
    assert done.stdout.startswith("100/200 steps, eval return")
    assert f"Run folder: {folder}" in done.stdout
    assert "\r" not in done.stdout
    assert {str(p.relative_to(folder)) for p in folder.rglob("[!.]*.*")} == {
        "config.yaml", "metrics.csv", "summary.json", "curve.png",
        "checkpoints/last.ckpt", "checkpoints/best.ckpt",
    }  # fmt: skip
    result = summary(folder)
    assert (result["env_steps"], result["updates"]) == (200, 150)
    assert result["eval_return_mean"] == float(rows(folder)[-1]["eval/return"])
    evaluate.main([str(folder), "--json"])
    assert json.loads(capsys.readouterr().out)["eval_return_mean"] == result["eval_return_mean"]
    evaluate.main([str(folder), "--json", "--episodes", "3", "--seed", "7"])
    assert (
        len(set(json.loads(capsys.readouterr().out)["returns"]) - {result["eval_return_mean"]}) == 3
    )


def test_a_terminal_gets_a_bar_in_env_steps():
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "rl_lightning.fit", *SMALL]
    subprocess.run(["stty", "cols", "150", "rows", "40"], stdin=theirs, check=True)
    subprocess.run(command, stdout=theirs, stderr=subprocess.DEVNULL, check=True)
    shown = os.read(ours, 65536).decode()
    for part in ("100%|", "200/200 steps", "eval return", "steps/s", "left"):
        assert part in shown


def test_the_saved_config_repeats_the_run():
    cli("--out first --lr '{start: 1e-3, end: 0}' --trainer.precision bf16-mixed", *SMALL)
    cli("--config first/config.yaml --out second")
    assert_same_weights("first", "second")
    config = yaml.safe_load(Path("second/config.yaml").read_text())
    assert (config["compile"], config["threads"], config["gamma"]) == (False, 1, 0.98)
    assert config["trainer"] == {"precision": "bf16-mixed"}


def test_rows_are_at_env_steps_and_hold_no_return_before_an_episode_ends():
    cli("--out run", *flags(tiny_settings(TD3, algo="td3", num_envs=3, steps=700, log_every=1000)))
    logged = rows("run")
    assert [int(row["env_steps"]) for row in logged] == [102, 201, 300, 402, 501, 600, 702]
    assert [bool(row["train/return"]) for row in logged] == [False] * 5 + [True, False]


def test_counters_are_not_rounded():
    model = tiny(DDPG, steps=16_777_217, eval_every=0, compile=False)
    model.clock.env_steps = 16_777_216
    train(model, "run")
    assert rows("run")[-1]["env_steps"] == "16777217"


def test_a_run_never_overwrites_another():
    cli("--out run", *SMALL)
    with pytest.raises(InputError, match="holds a run already"):
        cli("--out run", *SMALL)
    assert RunFolder.unused("td3", "a/b") != RunFolder.unused("td3", "a/b")


def test_callbacks_from_the_command_line():
    stopper = "{monitor: eval/return, min_delta: 1e9, patience: 1}"
    stopper = f"{{class_path: EarlyStopping, init_args: {stopper}}}"
    cli(
        f"--out run --trainer.callbacks '[{stopper}]'",
        *flags(tiny_settings(TD3, algo="td3", steps=900)),
    )
    assert summary("run")["env_steps"] == 200


def test_help_lists_algorithms_without_importing_torch():
    code = "from rl_lightning import fit; fit.main(['--help'])"
    code += "; import sys; print('torch' in sys.modules)"
    out = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert all(f"  {name} " in out for name in ALGORITHMS)
    assert out.endswith("False\n")


def test_help_for_an_algorithm_lists_its_settings(capsys):
    cli("--algo cautious_td3:CautiousTD3 --help")
    out = capsys.readouterr().out
    assert "--pessimism  (default: 0.75)\n      1 takes the lowest critic" in out
    assert "--gamma  (default: 0.99; on Pendulum-v1: 0.98)" in out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--algo ddgp", "Did you mean 'ddpg'"),
        ("--aglo td3", "Choose an algorithm"),
        ("--algo nowhere:TD3", "No module named 'nowhere'"),
        ("--algo json:JSONDecoder", "not a subclass of Algorithm"),
        ("--algo cautious_td3:Cautious", "Did you mean 'CautiousTD3'"),
        ("--algo td3 --polcy_delay 2", "Did you mean 'policy_delay'"),
        ("--algo ddpg --policy_delay 2", "DDPG has no setting 'policy_delay'"),
        ("--algo td3 --gamma 1.5", "gamma: should be less than or equal to 1"),
        ("--algo td3 --steps", "steps"),
        ("--algo td3 --seed 1 --seed 2", "'seed' is given twice"),
        ("--algo td3 --noise pink", "'gaussian' or 'ou'"),
        ("--algo td3 --env Pendulm-v1", "Did you mean 'Pendulum-v1'"),
        ("--algo td3 --env_kwargs.gravity 3", "unexpected keyword argument 'gravity'"),
        ("--algo ddpg --env CartPole-v1", "needs continuous actions, but CartPole-v1 has discrete"),
        ("--algo td3 --trainer.precison 32", "Did you mean 'precision'"),
        ("--algo td3 --trainer.accelerator abacus", "abacus"),
        ("--algo td3 --trainer.callbacks json:JSONDecoder", "not a subclass of Callback"),
        ("--algo td3 --wandb.projet x", "Did you mean 'project'"),
        ("--algo td3 --config missing.yaml", "no config file missing.yaml"),
        ("--resume nowhere", "not a run folder"),
        ("td3", "Expected a flag"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(line, message):
    with pytest.raises(InputError, match=message):
        cli(line)
    assert not list(Path().glob("runs/*"))


def test_a_mistake_is_one_line_and_a_fault_in_users_code_keeps_its_traceback():
    mistake = run("fit", "--algo", "dppg")
    assert (mistake.returncode, mistake.stderr.count("\n")) == (2, 1)
    fault = run("fit", *SMALL, "--env=toy_envs:GoesBad-v0", "--env_kwargs.field=raise")
    assert fault.returncode == 1
    assert 'raise OSError("the robot fell over")' in fault.stderr


def test_a_missing_extra_is_named_with_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "mujoco", None)
    with pytest.raises(InputError, match=r"-m pip install 'gymnasium\[mujoco\]'"):
        TD3("Hopper-v5")


def test_evaluate_writes_a_video_without_a_screen(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    cli("--out run", *SMALL)
    for name in ("a.mp4", "a.GIF"):
        evaluate.main(["run", "--video", name])
    with av.open("a.mp4") as container:
        frames = [frame.to_ndarray() for frame in container.decode(video=0)]
    assert len(frames) == Image.open("a.GIF").n_frames == 20
    assert (frames[0] != frames[-1]).any()

"""`ablate` and `report`."""

import csv
import json
import shutil
import signal
import time
from html.parser import HTMLParser
from pathlib import Path

import pytest
import yaml
from helpers import ROOT, assert_same_weights, cli, flags, rows, slow, start, tiny_settings

from rl_lightning import DDPG, TD3, ablate, report
from rl_lightning.common.errors import InputError, TrainingError
from rl_lightning.studies.local import gpu_for
from rl_lightning.studies.plan import read_plan
from rl_lightning.studies.plots import _aligned
from rl_lightning.studies.results import Result

TABLE = {"algo": "q-learning", "steps": 200, "eval_every": 100, "checkpoint_every": 50}
AWKWARD = ["a b", "a/b", "../../up", "<b>bold</b>", "=1+1", "$x^$", "_hidden", "no", "A B", "学"]


def write(base=TABLE, path="study.yaml", **sections):
    Path(path).write_text(yaml.dump({"base": base, "seeds": 2, **sections}, sort_keys=False))
    return path


def study(*more, out="S", **sections):
    ablate.main([write(**sections), "--out", out, "--jobs", "2", *more])
    return table(out) if "--dry-run" not in more else None


def table(out="S"):
    with Path(out, "results.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def scores(out):
    return [(row["variant"], row["seed"], row["eval_return_mean"]) for row in table(out)]


def written(out="S"):
    return {path: path.stat().st_mtime_ns for path in Path(out).rglob("summary.json")}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_a_study_runs_to_its_report_and_names_stay_text(capsys):
    variants = {name: {"epsilon": index / 10} for index, name in enumerate(AWKWARD)}
    found = study(variants=variants, seeds=[3], grid={"env": ["CliffWalking-v1", "FrozenLake-v1"]})
    assert [row["variant"] for row in found[::2]] == [n.replace("=", "'=") for n in AWKWARD]
    assert {row["status"] for row in found} == {"done"}
    assert sorted(path.name for path in Path().iterdir()) == ["S", "study.yaml"]
    assert len({str(path).lower() for path in written()}) == 20
    for row in found:
        assert row["eval_return_mean"] == rows(Path("S", row["run"]))[-1]["eval/return"]
    page, out = Page("S/report.html"), capsys.readouterr().out
    assert all(name in page.text and name in out for name in AWKWARD)
    assert "b" not in page.tags
    assert len(page.links) == 6
    assert all(link.startswith("data:image/png") for link in page.links)
    assert "cannot tell" in page.text
    shutil.move("S", "moved")
    report.main(["moved", "--metric", "train/length"])
    assert len(list(Path("moved/figures").glob("*.pdf"))) == 7
    with pytest.raises(InputError, match="Did you mean 'train/length'"):
        report.main(["moved", "--metric", "train/lenght"])


def test_a_reused_worker_gives_what_a_run_alone_does():
    settings = tiny_settings(DDPG, algo="ddpg", compile=True, steps=80)
    ablate.main([write(settings, seeds=3), "--out", "S", "--jobs", "1"])
    cli("--out alone --seed 2", *flags(settings))
    assert_same_weights("alone", "S/runs/base/seed-2")
    first, _, last = (float(row["wall_seconds"]) for row in table())
    assert last < first  # it did not compile again


def test_the_same_command_does_only_what_is_new(capsys):
    study(variants={"a": {}, "b": {"lr": 0.3}})
    before, old = written(), table()
    found = study(variants={"a": {}, "c": {"lr": 0.1}, "b": {"lr": "2e-1"}}, seeds=3)
    assert "b has changed (lr)" in capsys.readouterr().err
    assert before.items() < written().items()
    assert len(written()) == 4 + 1 + 3 + 3
    assert {row["run"] for row in found} & {row["run"] for row in old} == {
        "runs/a/seed-0",
        "runs/a/seed-1",
    }
    assert study(variants={"a": None, "b": {"LR": "3e-1"}}) == old
    assert len(written()) == 11


def test_a_setting_that_a_later_release_adds_sets_no_run_aside():
    study()
    manifest = json.loads(Path("S/study.json").read_text())
    del manifest["arms"][0]["settings"]["double"]
    Path("S/study.json").write_text(json.dumps(manifest))
    before = written()
    study()
    assert written() == before


def test_a_change_to_a_variants_code_is_never_mixed_with_its_old_runs(monkeypatch, tmp_path):
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    code = "from rl_lightning import QLearning\nK = 1\nclass Mine(QLearning):\n    k = K\n"
    folders = []
    for text in (code, code + "    # a remark\nclass Other: pass\n", code.replace("1", "20")):
        Path("mine.py").write_text(text)
        folders.append(study(base={**TABLE, "algo": "mine:Mine"}, seeds=1)[0]["run"])
    assert folders[0] == folders[1] != folders[2]


def test_failures_are_named_and_stop_nothing_else(capsys):
    sections = {"variants": {"good": {}, "bad": {"algo": "study_variants:Flaky"}}, "seeds": 3}
    with pytest.raises(TrainingError, match="2 of 6 runs failed"):
        study(**sections)
    assert [row["status"] for row in table()] == ["done"] * 3 + ["failed", "failed", "done"]
    for text in (capsys.readouterr().out, Page("S/report.html").text):
        assert "bad (CliffWalking-v1, seed 0). ZeroDivisionError: my mistake" in text
        assert "seed 1). Its process died" in text
    assert "study_variants.py" in Path("S/runs/bad/seed-0.log").read_text()
    Path("mended").touch()
    found = [row["eval_return_mean"] for row in study(**sections)]
    assert found[:3] == found[3:]


def test_a_study_in_which_everything_fails_still_has_a_report():
    with pytest.raises(TrainingError):
        study(base={**TABLE, "algo": "study_variants:Flaky"}, seeds=1)
    assert "my mistake" in Page("S/report.html").text


@pytest.mark.parametrize("number", [signal.SIGKILL, slow(signal.SIGTERM)])
def test_a_killed_study_ends_with_the_scores_of_an_unbroken_one(number):
    base = tiny_settings(DDPG, algo="study_variants:Slow", checkpoint_every=50)
    process = start("ablate", write(base, seeds=4), "--out=broken", "--jobs=2")
    while len(rows("broken/runs/base/seed-2")) < 2:
        assert process.poll() is None, process.communicate()
        time.sleep(0.01)
    process.send_signal(number)
    process.communicate(timeout=60)  # it returns when the workers have gone too
    assert process.returncode != 0
    assert len(written("broken")) < 4
    for out in ("broken", "whole"):
        study(out=out, base=base, seeds=4)
    assert scores("broken") == scores("whole")
    steps = [row["env_steps"] for row in rows("broken/runs/base/seed-2")]
    assert steps == ["50", "100", "150", "200"]


def test_the_example_passes_a_dry_run_which_writes_nothing(capsys):
    ablate.main([str(ROOT / "docs/examples/study.yaml"), "--dry-run"])
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 31
    assert "mine (MountainCarContinuous-v0, seed 4)" in lines[-2]
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"variants": {"a": {}, "b": {"gama": 1}}}, "Variant b.*Did you mean 'gamma'"),
        ({"grid": {"env": ["CliffWalking-v1", "Pendulum-v1"]}}, "Pendulum-v1.*table"),
        ({"variants": {"a": {"trainer.precison": 16}}}, "Did you mean 'precision'"),
        ({"variants": {"a": {"eval_episodes": 0}}}, "eval_episodes"),
        ({"variants": {"a": {"lr": 0.1}}, "grid": {"LR": [0.2]}}, "so does the grid"),
        ({"variants": {"a": {"seed": 1}}}, "seeds"),
        ({"variants": ["a", "b"]}, "name: value"),
        ({"varaints": {}}, "Did you mean 'variants'"),
        ({"grid": {"lr": [0.1, "1e-1"]}}, "twice"),
        ({"seeds": [1, 1]}, "different"),
        ({"seeds": 10**12}, "limit is 1,000"),
        ({"normalize": {"Cliff": [0, 1]}}, "CliffWalking-v1"),
        ({"base": {}}, "algo"),
    ],
)
def test_a_mistake_is_named_before_any_run_starts(sections, message):
    with pytest.raises(InputError, match=message):
        study(**sections)
    assert not list(Path().glob("S/[!.]*"))


def test_a_folder_that_is_something_else_is_left_alone():
    cli("--algo td3 --out run", *flags(tiny_settings(TD3, steps=10)))
    with pytest.raises(InputError, match="other than a study"):
        study(out="run")
    with pytest.raises(InputError, match="not a study folder"):
        report.main(["run"])


def test_a_study_file_as_people_type_it():
    Path("base.yaml").write_text("algo: td3\nseed: 7\nlr: 1")
    typed = (
        "\ufeffBase: {config: base.yaml, LR: 3e-4}\r\nVariants:\r\n  no:\r\n  0.10: {}\r\nGrid:\r\n"
    )
    Path("typed.yaml").write_text(typed + "Seeds: 1e1\r\n", "utf-8", newline="")
    plan = read_plan(Path("typed.yaml"))
    assert [arm.variant for arm in plan.arms] == ["no", "0.10"]
    assert (plan.arms[0].request, len(plan.seeds)) == ({"algo": "td3", "lr": 0.0003}, 10)


def test_slots_take_turns_over_the_visible_gpus():
    assert [gpu_for(slot, 2, None) for slot in range(3)] == ["0", "1", "0"]
    assert [gpu_for(slot, 2, "4,6") for slot in range(3)] == ["4", "6", "4"]


def test_a_run_that_paid_for_compiling_does_not_flatten_the_curve_by_time():
    def result(delay):
        rows = [{"env_steps": n, "wall_seconds": delay + n, "eval/return": 10 * n} for n in (1, 2)]
        return Result("a", "task", "env", 0, 20, rows)

    times, values = _aligned([result(0), result(1), result(60)], "wall_seconds", "eval/return")
    assert times.tolist() == [2, 3]
    assert values.tolist() == [[10] * 3, [20] * 3]

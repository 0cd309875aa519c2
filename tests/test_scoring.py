"""What a study takes from each run, and the scale that it puts that on."""

from pathlib import Path

import numpy as np
import pytest
from helpers import rows
from test_studies import TABLE, Page, study, table, write, written

from rl_lightning import ablate, report
from rl_lightning.common.errors import InputError
from rl_lightning.studies.comparison import Comparison
from rl_lightning.studies.results import Result
from rl_lightning.studies.scoring import Score


def results(env, **variants):
    return [
        Result(variant, env, env, seed, score, [])
        for variant, scores in variants.items()
        for seed, score in enumerate(scores)
    ]


@pytest.mark.parametrize(("last", "score"), [(0, 8), (0.25, 8), (0.5, 6), (1, 3.75)])
def test_the_share_that_is_averaged(last, score):
    assert Score(last=last).of(np.array([10, 20, 30, 40]), np.array([1, 2, 4, 8])) == score


def test_where_lower_is_better_the_lower_variant_wins_and_is_scaled_to_one():
    found = results("a", high=range(10, 15), low=range(5)) + results("b", high=[30], low=[20])
    comparison = Comparison(["high", "low"], found, {}, Score("error", better="lower"))
    contest = comparison.contests["low"]
    assert (contest.verdict, contest.improvement.value) == ("better", 1)
    assert comparison.normalized("low", "a") == pytest.approx([1 - n / 14 for n in range(5)])
    assert comparison.normalized("high", "b").tolist() == [0]


def test_two_variants_set_the_scale_and_a_task_that_they_cannot_is_left_out():
    found = [
        *results("a", mine=[-4, 8], random=[-12, -8], expert=[2]),
        *results("upside down", mine=[1], random=[3], expert=[2]),
        *results("unfinished", mine=[1], random=[3]),
    ]
    comparison = Comparison(["mine", "random", "expert"], found, ["random", "expert"], Score())
    assert [task.tolist() for task in comparison.pooled["mine"]] == [[0.5, 1.5]]
    assert comparison.unscaled == ["upside down", "unfinished"]


def test_a_study_is_scored_anew_without_running_again():
    sections = {"base": {**TABLE, "log_every": 50}, "grid": {"lr": [0.1, "2e-1", 0.4]}, "seeds": 1}
    with pytest.raises(InputError, match="Did you mean 'updates'"):
        study(**sections, score="update")
    before = written()
    score = {"Metric": "updates", "last": "0.5", "better": "Lower", "scale": "log"}
    found = study(**sections, score=score, plot=[["eval/return", "eval/length"]])
    assert written() == before
    updates = [int(row["updates"]) for row in rows(Path("S", found[0]["run"]))]
    assert float(found[0]["score"]) == np.mean(updates[2:])
    Path("S/results.csv").unlink()
    report.main(["S"])
    assert table() == found
    assert "mean updates over the last 50%, where lower is better" in Page("S/report.html").text
    drawn = {path.stem for path in Path("S/figures").iterdir()}
    assert {"by-lr", "metric-updates", "metric-eval_return-eval_length"} < drawn


def test_several_files_and_a_trial_budget(capsys):
    files = [write(path="a.yaml"), write(path="b.yaml", variants={"own": {"steps": 7}})]
    ablate.main([*files, "--steps=50", "--seeds=3", "--dry-run"])
    out = capsys.readouterr().out
    assert all(text in out for text in ("studies/a/", ": 150 env", "studies/b/", ": 21 env"))
    for more, message in ((["--out=S"], "one study"), (["a.yaml"], "share the folder")):
        with pytest.raises(InputError, match=message):
            ablate.main([*files, *more])


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"score": {"metrik": "q"}}, "Did you mean 'metric'"),
        ({"score": {"last": 20}}, "last"),
        ({"score": {"better": "lower"}, "normalize": {"CliffWalking-v1": [0, 1]}}, "lower"),
        ({"normalize": ["base", "bsae"]}, "Did you mean 'base'"),
        ({"normalize": [0, 1, 2]}, "two variants"),
        ({"plot": {"q": 1}}, "a metric"),
    ],
)
def test_a_mistake_is_named_before_any_run_starts(sections, message):
    with pytest.raises(InputError, match=message):
        study(**sections)
    assert not Path("S").exists()

"""On a GPU: placement, mixed precision, resuming, and moving a run to a CPU."""

import pytest
import pytorch_lightning as pl
import torch
from helpers import (
    ROUNDING,
    SHORT,
    assert_same_weights,
    each_algorithm,
    fit,
    fit_with_a_break,
    run,
    summary,
    tiny,
)

from rl_lightning import A3C, DQN, PPO, SAC, TD3, train

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@each_algorithm(lambda cls: cls is not A3C)
@pytest.mark.parametrize("precision", ["32-true", "16-mixed", "bf16-mixed"])
def test_trains_on_the_gpu_and_loads_on_a_cpu(cls, precision):
    class Placement(pl.Callback):
        def on_train_batch_end(self, trainer, model, *_):
            assert all(parameter.is_cuda for parameter in model.parameters())

    model, options = tiny(cls), {"accelerator": "gpu", "precision": precision}
    train(model, "run", trainer={**options, "callbacks": [Placement()]})
    assert model.updates > 0
    assert_same_weights(model, "run")


def test_a_run_goes_on_where_there_is_no_gpu():
    train(tiny(TD3), "run")
    done = run("fit", "--resume=run", "--steps=300", CUDA_VISIBLE_DEVICES="")
    assert done.returncode == 0, done.stderr
    assert summary("run")["env_steps"] == 300


@pytest.mark.parametrize("precision", ["32-true", "16-mixed"])
def test_resumes_exactly(precision):
    options = {"accelerator": "gpu", "precision": precision}
    resumed = fit_with_a_break(lambda: tiny(TD3), 150, **options)
    assert_same_weights(resumed, fit(tiny(TD3), **options))


@pytest.mark.parametrize(
    ("cls", "settings"),
    [(TD3, {}), (SAC, {"buffer_on_device": True}), (DQN, {"prioritized": True}), (PPO, {})],
)
def test_a_cuda_graph_matches_eager(cls, settings, capsys):
    eager, compiled = (
        fit(tiny(cls, compile=compile, **SHORT, **settings), accelerator="gpu")
        for compile in (False, True)
    )
    assert compiled.compiled
    assert "without a CUDA graph" not in capsys.readouterr().err
    assert_same_weights(eager, compiled, ROUNDING)

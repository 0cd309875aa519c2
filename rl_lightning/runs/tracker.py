"""What a training run sends to Weights & Biases."""

from collections.abc import Mapping
from typing import Any

from pytorch_lightning.loggers import WandbLogger

from rl_lightning.algorithms.base import Algorithm
from rl_lightning.common.checkpoints import BEST, LAST
from rl_lightning.runs.folder import RunFolder
from rl_lightning.runs.tracking import tolerating
from rl_lightning.runs.video import write_video
from rl_lightning.settings.request import flatten


class Tracker(WandbLogger):
    """Charts against `env_steps`. After a first failure it sends no more metrics."""

    def __init__(self, run: Any, folder: RunFolder) -> None:
        super().__init__(experiment=run, save_dir=folder.path)
        self.folder, self.works = folder, False
        with tolerating("set up its charts"):
            run.define_metric("env_steps")
            run.define_metric("*", step_metric="env_steps")
            self.works = True

    def log_hyperparams(self, params: Any) -> None:
        with tolerating("log the config"):
            super().log_hyperparams(flatten(params))

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        """What callbacks and `self.log` send has no `env_steps`, and joins the next row."""
        if self.works:
            self.works = False
            with tolerating("log metrics, which go on in metrics.csv"):
                self.experiment.log(dict(metrics), commit="env_steps" in metrics)
                self.works = True

    def conclude(
        self, model: Algorithm, summary: Mapping[str, Any], asked: Mapping[str, Any]
    ) -> None:
        import wandb

        run = self.experiment
        with tolerating("log the summary"):
            run.summary.update(
                {n: v for n, v in summary.items() if n not in ("algo", "env", "seed")}
            )
        if asked.get("checkpoints"):
            with tolerating("upload the checkpoints"):
                artifact = wandb.Artifact(f"model-{run.id}", type="model")
                for name in (BEST, LAST):
                    artifact.add_file(str(self.folder.path / name))
                run.log_artifact(artifact)
        if asked.get("video"):
            with tolerating("upload a video"):
                path = self.folder.path / "video.gif"
                write_video(model, path, model.config.seed)
                run.log(
                    {"env_steps": model.env_steps, "video": wandb.Video(str(path), format="gif")}
                )

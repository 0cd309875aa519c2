"""`metrics.csv`: one row per logging step, never lost or repeated by a resume."""

import csv
import io
import os
from collections.abc import Iterable, Mapping
from typing import Any

from pytorch_lightning.loggers import Logger
from pytorch_lightning.utilities import rank_zero_only

from rl_lightning.common.files import write_text, writing
from rl_lightning.runs.folder import RunFolder


class MetricsFile(Logger):
    """Lightning's CSVLogger deletes its file when reopened, and rewrites it in place."""

    def __init__(self, folder: RunFolder) -> None:
        super().__init__()
        self.folder, self.path = folder, folder.metrics
        self.columns = ["env_steps"]
        self.rows = 0
        self._waiting: dict[str, float] = {}

    @property
    def name(self) -> str:
        return ""

    @property
    def version(self) -> str:
        return ""

    @property
    def save_dir(self) -> str:
        return str(self.path.parent)

    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        """They are in config.yaml."""

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        """What callbacks and `self.log` send has no `env_steps`, and joins the next row."""
        self._waiting.update({name: value for name, value in metrics.items() if name != "epoch"})
        if "env_steps" not in metrics:
            return
        row, self._waiting = self._waiting, {}
        if added := [name for name in row if name not in self.columns]:
            self.columns += added
            self._rewrite(self.folder.read_rows())
        with writing(self.path), self.path.open("a", encoding="utf-8", newline="") as file:
            csv.DictWriter(file, self.columns, lineterminator="\n").writerow(row)
        self.rows += 1

    @rank_zero_only
    def rewind(self, rows: int) -> None:
        """Keep the rows that a checkpoint has seen. The resumed run writes the later ones again."""
        kept = self.folder.read_rows()[:rows]
        self.columns, self.rows = list(kept[0]) if kept else ["env_steps"], len(kept)
        self._rewrite(kept)

    @rank_zero_only
    def sync(self) -> None:
        with writing(self.path), self.path.open("a") as file:
            os.fsync(file.fileno())

    def _rewrite(self, rows: Iterable[Mapping[str, Any]]) -> None:
        content = io.StringIO()
        writer = csv.DictWriter(content, self.columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        write_text(self.path, content.getvalue())

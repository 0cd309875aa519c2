"""The files of one run. Nothing in them names the folder, so it can be moved or copied."""

import csv
import io
import itertools
import json
import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from rl_lightning.common.errors import InputError
from rl_lightning.common.files import write_text
from rl_lightning.settings import request, text


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def config(self) -> Path:
        return self.path / "config.yaml"

    @property
    def metrics(self) -> Path:
        return self.path / "metrics.csv"

    @property
    def summary(self) -> Path:
        return self.path / "summary.json"

    @property
    def curve(self) -> Path:
        return self.path / "curve.png"

    @classmethod
    def unused(cls, algo: str, env: str | None) -> Self:
        """Make `runs/<algo>-<env>-<time>`, numbered if another run has just taken that name."""
        words = [algo.rpartition(":")[2], (env or "env").rpartition(":")[2]]
        name = re.sub(r"[^\w.-]+", "_", "-".join([*words, time.strftime("%Y%m%d-%H%M%S")]))
        for number in itertools.count(1):
            path = Path("runs", name if number == 1 else f"{name}-{number}")
            try:
                path.mkdir(parents=True)
                break
            except FileExistsError:
                continue
        return cls(path)

    def check_empty(self) -> None:
        if self.path.is_file():
            raise InputError(f"{self.path} is a file, not a folder.")
        if self.config.exists():
            raise InputError(
                f"{self.path} holds a run already. Use --resume, or choose another --out."
            )
        # W&B starts first, so its folder may be all that a kill has left.
        if any(entry.name[0] != "." and entry.name != "wandb" for entry in self.path.glob("*")):
            raise InputError(f"{self.path} is not empty. Choose another --out.")

    def read_config(self) -> dict[str, Any]:
        if not self.config.is_file():
            raise InputError(f"{self.path} is not a run folder: it has no {self.config.name}.")
        return request.from_file(self.config)

    def read_rows(self) -> list[dict[str, str]]:
        """The complete rows of metrics.csv. A kill can leave a last line without its end."""
        content = self.metrics.read_bytes() if self.metrics.exists() else b""
        complete = content[: content.rfind(b"\n") + 1].decode()
        return list(csv.DictReader(io.StringIO(complete, newline="")))

    def write_config(self, values: dict[str, Any]) -> None:
        write_text(self.config, text.dump(values))

    def write_summary(self, values: dict[str, Any]) -> None:
        write_text(self.summary, json.dumps(values, indent=2) + "\n")

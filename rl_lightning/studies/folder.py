"""The files of a study. `study.json` says which run folder belongs to what."""

import dataclasses
import itertools
import json
import re
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, Self

from rl_lightning.common.errors import InputError
from rl_lightning.common.files import write_text
from rl_lightning.common.messages import say
from rl_lightning.runs.folder import RunFolder
from rl_lightning.settings import text
from rl_lightning.studies.plan import Arm, Normalize, Plan, Plot, task_name
from rl_lightning.studies.scoring import Score

FORMAT = 2
MANIFEST = "study.json"


@dataclass(frozen=True)
class Checked:
    """What an arm's request comes to."""

    settings: dict[str, Any]
    """All that decides its results, except the seed."""
    defaults: dict[str, Any]
    threads: int
    modules: list[str]
    """The files and package folders of the user's own code."""


@dataclass
class StoredArm:
    variant: str
    cell: dict[str, Any]
    settings: dict[str, Any]
    folder: str

    def changes(self, checked: Checked) -> list[str]:
        """A setting that is newer than the stored runs had its default in them."""
        before = checked.defaults | self.settings
        return [name for name, value in checked.settings.items() if before.get(name) != value]


@dataclass(frozen=True)
class Run:
    arm: StoredArm
    seed: int
    folder: RunFolder

    @property
    def env(self) -> str:
        return str(self.arm.settings["env"])

    @property
    def task(self) -> str:
        return task_name(self.env, self.arm.cell)

    @property
    def label(self) -> str:
        return f"{self.arm.variant} ({self.task}, seed {self.seed})"

    @property
    def log(self) -> Path:
        return self.folder.path.with_suffix(".log")

    @property
    def error(self) -> Path:
        """Holds the cause, while the run's last attempt has failed."""
        return self.folder.path.with_suffix(".error")

    @property
    def status(self) -> str:
        if self.folder.summary.exists():
            return "done"
        if self.error.exists():
            return "failed"
        return "incomplete" if self.folder.config.exists() else "pending"


@dataclass
class StudyFolder:
    path: Path
    arms: list[StoredArm] = field(default_factory=list)
    retired: list[StoredArm] = field(default_factory=list)
    """Arms that the study once had. Their runs count again if it asks for them again."""
    seeds: list[int] = field(default_factory=list)
    score: Score = field(default_factory=Score)
    normalize: Normalize = field(default_factory=dict)
    plot: list[Plot] = field(default_factory=list)

    @classmethod
    def open(cls, path: Path, may_be_new: bool = False) -> Self:
        if not (path / MANIFEST).exists():
            if not may_be_new:
                raise InputError(f"{path} is not a study folder: it has no {MANIFEST}.")
            taken = ("runs", "figures", "results.csv", "report.html", "config.yaml")
            if path.is_file() or any((path / name).exists() for name in taken):
                raise InputError(
                    f"{path} holds something other than a study. Choose another --out."
                )
            return cls(path)
        try:
            saved = json.loads((path / MANIFEST).read_bytes())
            if saved.pop("format") > FORMAT:
                raise InputError(f"{path} is from a later release. Upgrade rl_lightning.")
            arms, retired = (
                [StoredArm(**arm) for arm in saved.pop(n)] for n in ("arms", "retired")
            )
            if not all(re.fullmatch(r"runs(/\w[\w.-]*)+", arm.folder) for arm in arms + retired):
                raise ValueError
            return cls(path, arms, retired, score=Score(**saved.pop("score", {})), **saved)
        except InputError:
            raise
        except ValueError, KeyError, TypeError, AttributeError:
            raise InputError(f"{path / MANIFEST} is damaged.") from None

    @property
    def name(self) -> str:
        return self.path.resolve().name

    def runs(self) -> list[Run]:
        return [
            Run(arm, seed, RunFolder(self.path / arm.folder / f"seed-{seed:d}"))
            for arm in self.arms
            for seed in self.seeds
        ]

    def adopt(self, plan: Plan, checks: list[Checked]) -> None:
        """Give each arm the folder that has its runs, or a new one. Nothing is written."""
        before, self.retired, self.arms = self.arms, self.arms + self.retired, []
        for arm, checked in zip(plan.arms, checks, strict=True):
            if any(a.variant == arm.variant and not a.changes(checked) for a in self.arms):
                raise InputError(f"The grid gives the same settings twice: {arm.label}.")
            self.arms.append(self._stored(arm, checked, before))
        self.seeds, self.score, self.plot = plan.seeds, plan.score, plan.plot
        self.normalize = plan.normalize
        envs = sorted({run.env for run in self.runs()})
        for env in plan.normalize.keys() - envs if isinstance(plan.normalize, dict) else ():
            raise InputError(f"normalize names {env!r}, but the envs are {', '.join(envs)}.")

    def _stored(self, arm: Arm, checked: Checked, before: list[StoredArm]) -> StoredArm:
        for old in self.retired:
            if old.variant == arm.variant and not old.changes(checked):
                self.retired.remove(old)
                return dataclasses.replace(old, cell=arm.cell)
        for old in before:
            if (old.variant, old.cell) == (arm.variant, arm.cell):
                changed = ", ".join(old.changes(checked))
                say(f"{arm.label} has changed ({changed}). Its runs in {old.folder} are set aside.")
        cell = [_slug("-".join(map(_word, arm.cell.values())))] if arm.cell else []
        first = str(PurePosixPath("runs", _slug(arm.variant), *cell))
        taken = {other.folder.lower() for other in self.arms + self.retired}
        names = (first if number == 1 else f"{first}-{number}" for number in itertools.count(1))
        folder = next(name for name in names if name.lower() not in taken)
        return StoredArm(arm.variant, arm.cell, checked.settings, folder)

    def save(self) -> None:
        values = {name: v for name, v in dataclasses.asdict(self).items() if name != "path"}
        write_text(self.path / MANIFEST, json.dumps({"format": FORMAT, **values}, indent=1) + "\n")


def _word(value: Any) -> str:
    return value if isinstance(value, str) else text.inline(value)


def _slug(name: str) -> str:
    """A safe name for one folder. `seed-N` is kept for runs."""
    slug = re.sub(r"[^A-Za-z0-9.-]+", "_", name).strip("_.-")[:60] or "variant"
    return re.sub("(?i)^seed-", "seed_", slug)

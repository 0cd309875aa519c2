"""A study file, and the arms that it asks for."""

import itertools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rl_lightning.common.errors import InputError, suggestion
from rl_lightning.settings import request, text
from rl_lightning.settings.config import Count, PositiveCount
from rl_lightning.settings.fields import convert
from rl_lightning.studies.scoring import Score

MOST_RUNS = 1_000
SECTIONS = ("base", "variants", "grid", "seeds", "score", "normalize", "plot")
_DECIDED = {"seed": "Use `seeds`", "out": "Use --out", "resume": "Run the same command again"}
MOST_METRICS_IN_A_PLOT = 4

Normalize = dict[str, tuple[float, float]] | list[str]
"""What counts as 0 and 1: two scores for each env, or the scores of two variants."""
Plot = list[str]
"""The metrics of one figure."""


@dataclass(frozen=True)
class Arm:
    """One variant in one cell of the grid. It has a run for each seed."""

    variant: str
    cell: dict[str, Any]
    request: dict[str, Any]

    @property
    def label(self) -> str:
        return ", ".join([self.variant, *describe(self.cell)])


@dataclass(frozen=True)
class Plan:
    arms: list[Arm]
    """The baseline's come first."""
    seeds: list[int]
    score: Score
    normalize: Normalize
    plot: list[Plot]


def describe(cell: dict[str, Any]) -> list[str]:
    return [str(v) if name == "env" else f"{name}={text.inline(v)}" for name, v in cell.items()]


def task_name(env: str, cell: dict[str, Any]) -> str:
    """Runs are compared within a task: an env, and the rest of the grid's cell."""
    return ", ".join([env, *describe({name: v for name, v in cell.items() if name != "env"})])


def read_plan(
    path: Path, most_runs: int = MOST_RUNS, steps: int | None = None, seed_count: int | None = None
) -> Plan:
    """`steps` stands in for the base's, and `seed_count` for the section `seeds`."""
    study = request.nest(text.read_mapping(path, names_under="variants").items())
    for name in study.keys() - SECTIONS:
        raise InputError(
            f"{path} has an unknown section {name!r}.{suggestion(name, SECTIONS)} "
            f"The sections are {', '.join(SECTIONS)}."
        )
    variants = _mapping(study.get("variants"), "variants") or {"base": None}
    grid, seeds = _grid(study.get("grid")), _seeds(seed_count or study.get("seeds"))
    runs = len(variants) * math.prod(map(len, grid.values())) * len(seeds)
    if runs > most_runs:
        raise InputError(
            f"This study has {runs:,} runs, and the limit is {most_runs:,}. "
            "If that is meant, raise it with --max-runs."
        )
    base, arms = _settings(study.get("base"), "base", path), []
    base |= {"steps": steps} if steps else {}
    for variant, values in variants.items():
        if not variant.strip() or not variant.isprintable():
            raise InputError(f"A variant's name should be one line of text, unlike {variant!r}.")
        own = _settings(values, f"Variant {variant!r}", path)
        for values in itertools.product(*grid.values()):
            cell = dict(zip(grid, values, strict=True))
            in_cell = _settings(cell, "grid", path)
            for name in request.flatten(request.nest(cell.items())).keys() & request.flatten(own):
                raise InputError(f"Variant {variant!r} sets {name}, and so does the grid.")
            arms.append(Arm(variant, cell, request.merge(base, in_cell, own)))
    score = Score.read(study.get("score"))
    normalize = _normalize(study.get("normalize"), list(variants), score)
    return Plan(arms, list(seeds), score, normalize, _plots(study.get("plot")))


def _mapping(value: Any, owner: str) -> dict[Any, Any]:
    if not isinstance(value, dict | None):
        raise InputError(f"{owner} should hold entries of the form `name: value`, not {value!r}.")
    return value or {}


def _settings(values: Any, owner: str, study_file: Path) -> dict[str, Any]:
    """`config: FILE` stands for that file's settings, as it does on the command line."""
    settings = request.nest(_mapping(values, owner).items())
    for name in settings.keys() & _DECIDED:
        raise InputError(f"{owner} cannot set {name}. {_DECIDED[name]}.")
    for name, value in request.flatten(settings).items():
        if value is None and ":" in name:
            raise InputError(f"{owner} has {name!r}. Put a space after the colon.")
    config = request.pop_text(settings, "config")
    from_file = request.from_file(config, beside=study_file.parent) if config else {}
    from_file.pop("seed", None)  # a run's own config.yaml has one
    return request.merge(from_file, settings)


def _grid(section: Any) -> dict[str, list[Any]]:
    grid: dict[str, list[Any]] = {}
    for key, given in _mapping(section, "grid").items():
        name, values = request.spelling(key), given if isinstance(given, list) else [given]
        if name in grid:
            raise InputError(f"The grid has {name} twice.")
        if not values:
            raise InputError(f"The grid has no value for {name}.")
        grid[name] = values
    return grid


def _seeds(value: Any) -> range | tuple[int, ...]:
    if not isinstance(value, list):
        return range(convert("seeds", PositiveCount, 5 if value is None else value))
    seeds: tuple[int, ...] = convert("seeds", tuple[Count, ...], value)
    if len(set(seeds)) != len(seeds) or not seeds:
        raise InputError(f"seeds should be a count, or a list of different seeds, not {value}.")
    return seeds


def _normalize(section: Any, variants: list[str], score: Score) -> Normalize:
    if not isinstance(section, list):
        ranges = _mapping(section, "normalize")
        return {str(env): _range(env, ends, score) for env, ends in ranges.items()}
    names = [str(name) for name in section]
    if len(names) != 2 or names[0] == names[1]:
        raise InputError("normalize should name two variants, or give each env two scores.")
    for name in set(names) - set(variants):
        raise InputError(f"normalize names no variant {name!r}.{suggestion(name, variants)}")
    return names


def _range(env: str, ends: Any, score: Score) -> tuple[float, float]:
    worst, best = convert(f"normalize.{env}", tuple[float, float], ends)
    if score.sign * (best - worst) <= 0:
        raise InputError(f"normalize.{env} should have the {score.better} of its scores second.")
    return worst, best


def _plots(section: Any) -> list[Plot]:
    entries = section if isinstance(section, list) else [section] if section else []
    plots = [entry if isinstance(entry, list) else [entry] for entry in entries]
    for plot in plots:
        if not 0 < len(plot) <= MOST_METRICS_IN_A_PLOT or not all(isinstance(m, str) for m in plot):
            raise InputError(
                f"An entry of plot should be a metric, or a list of up to "
                f"{MOST_METRICS_IN_A_PLOT} that share a figure, not {plot}."
            )
    return plots

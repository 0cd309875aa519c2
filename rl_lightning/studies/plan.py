"""A study file, and the arms that it asks for."""

import itertools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rl_lightning.errors import InputError, suggestion
from rl_lightning.settings import request, text
from rl_lightning.settings.config import Count, PositiveCount
from rl_lightning.settings.fields import convert

MOST_RUNS = 1_000
SECTIONS = ("base", "variants", "grid", "seeds", "normalize")
_DECIDED = {"seed": "Use `seeds`", "out": "Use --out", "resume": "Run the same command again"}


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
    normalize: dict[str, tuple[float, float]]
    """For an env, the returns that count as 0 and 1."""


def describe(cell: dict[str, Any]) -> list[str]:
    return [str(v) if name == "env" else f"{name}={text.inline(v)}" for name, v in cell.items()]


def read_plan(path: Path, most_runs: int = MOST_RUNS) -> Plan:
    study = request.nest(text.read_mapping(path, names_under="variants").items())
    for name in study.keys() - SECTIONS:
        raise InputError(
            f"{path} has an unknown section {name!r}.{suggestion(name, SECTIONS)} "
            f"The sections are {', '.join(SECTIONS)}."
        )
    variants = _mapping(study.get("variants"), "variants") or {"base": None}
    grid, seeds = _grid(study.get("grid")), _seeds(study.get("seeds"))
    runs = len(variants) * math.prod(map(len, grid.values())) * len(seeds)
    if runs > most_runs:
        raise InputError(
            f"This study has {runs:,} runs, and the limit is {most_runs:,}. "
            "If that is meant, raise it with --max-runs."
        )
    base, arms = _settings(study.get("base"), "base", path), []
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
    ranges = _mapping(study.get("normalize"), "normalize")
    return Plan(arms, list(seeds), {str(env): _range(env, ends) for env, ends in ranges.items()})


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


def _range(env: str, ends: Any) -> tuple[float, float]:
    low, high = convert(f"normalize.{env}", tuple[float, float], ends)
    if low >= high:
        raise InputError(f"normalize.{env} should be [low, high], with low below high.")
    return low, high

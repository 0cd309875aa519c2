"""What the user asked for in flags and config files, as one nested mapping."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from rl_lightning.common.errors import InputError, suggestion
from rl_lightning.settings.text import parse_value, read_mapping

SHIPPED = Path(__file__).parent.with_name("configs")
SECTIONS = ("trainer", "wandb", "env_kwargs")
"""Mappings that are merged key by key. Any other value is replaced whole."""


def from_flags(arguments: Sequence[str]) -> dict[str, Any]:
    """Read `--name value`, `--name=value`, `--section.name value` and a bare `--switch`.

    A setting's value stays text, since only its declared type says how to read it.
    """
    flags: list[tuple[str, list[str]]] = []
    for argument in arguments:
        if argument.startswith("--") or argument == "-h":
            name, equals, value = argument.lstrip("-").partition("=")
            flags.append(("help" if name == "h" else name, [value] if equals else []))
        elif flags:
            flags[-1][1].append(argument)
        else:
            raise InputError(f"Expected a flag such as --algo before {argument!r}.")
    pairs = []
    for name, words in flags:
        text = " ".join(words) if words else True
        section = spelling(name).partition(".")[0]
        untyped = section in SECTIONS and not name.lower().startswith("wandb.")
        pairs.append((name, parse_value(text) if untyped and isinstance(text, str) else text))
    return nest(pairs)


def from_file(name: str | Path, beside: Path = Path()) -> dict[str, Any]:
    """Read a config file, or the one that ships under this name."""
    shipped = {path.stem: path for path in SHIPPED.glob("*.yaml")}
    path = beside / name if (beside / name).exists() else shipped.get(str(name))
    if path is None:
        raise InputError(f"There is no config file {name}.{suggestion(str(name), shipped)}")
    return nest(read_mapping(path).items())


def spelling(key: Any) -> str:
    """A name in any letter case, with dashes or underscores. What follows a dot is not ours."""
    head, dot, rest = str(key).strip().partition(".")
    return head.lower().replace("-", "_") + dot + rest


def nest(pairs: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
    """Gather dotted names into mappings, and spell each name one way."""
    request: dict[str, Any] = {}
    for key, value in pairs:
        name, dot, rest = spelling(key).partition(".")
        if dot:
            value = {rest: value}
        elif name in SECTIONS:
            if not isinstance(value, Mapping | None):
                raise InputError(f"{name} takes named values, as in --{name}.NAME VALUE.")
            value = dict(value or {})
        if name not in request:
            request[name] = value
        elif _are_disjoint_mappings(request[name], value):
            request[name] = {**request[name], **value}
        else:
            raise InputError(f"{key!r} is given twice.")
    return request


def _are_disjoint_mappings(first: Any, second: Any) -> bool:
    return isinstance(first, dict) and isinstance(second, dict) and first.keys().isdisjoint(second)


def merge(*requests: Mapping[str, Any]) -> dict[str, Any]:
    """Later requests win. Part of a schedule, such as only its `end`, amends the earlier one."""
    merged: dict[str, Any] = {}
    for request in requests:
        for name, value in request.items():
            amends = isinstance(value, dict) and isinstance(merged.get(name), dict)
            if amends and (name in SECTIONS or not {"start", "end"} <= value.keys()):
                value = {**merged[name], **value}
            merged[name] = value
    return merged


def pop_text(values: dict[str, Any], name: str) -> str | None:
    value = values.pop(name, None)
    if isinstance(value, bool | dict | list) or value == "":
        raise InputError(f"--{name} needs one value.")
    return None if value is None else str(value)


def flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Undo `nest`."""
    flat: dict[str, Any] = {}
    for name, value in values.items():
        is_nested = isinstance(value, Mapping)
        flat |= flatten(value, f"{prefix}{name}.") if is_nested else {f"{prefix}{name}": value}
    return flat

"""Checking values against a config class, and reading what the class says about its settings."""

import ast
import dataclasses
import functools
import inspect
import itertools
import textwrap
import typing
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePath
from typing import Any

import pydantic
import pydantic_core

from rl_lightning.common.errors import InputError, suggestion
from rl_lightning.settings.schedule import Schedule
from rl_lightning.settings.text import parse_value


@functools.cache
def declared_types(config_class: type) -> dict[str, Any]:
    for cls in config_class.__mro__:
        if inspect.get_annotations(cls) and "__dataclass_fields__" not in vars(cls):
            raise InputError(f"Put @dataclass(frozen=True) above class {cls.__name__}.")
    hints = typing.get_type_hints(config_class, include_extras=True)
    return {field.name: hints[field.name] for field in dataclasses.fields(config_class)}


def annealed_names(config_class: type) -> list[str]:
    """The settings that accept a schedule."""
    types = declared_types(config_class)
    return [name for name, hint in types.items() if Schedule in typing.get_args(hint)]


def check_names(
    config_class: type, given: Iterable[str], owner: str, also: Iterable[str] = ()
) -> dict[str, str]:
    """The declared name for each given one. `also` holds other names worth suggesting."""
    declared = {name.lower(): name for name in declared_types(config_class)}
    for key in given:
        if key.lower() not in declared:
            nearest = suggestion(key, [*declared.values(), *also])
            raise InputError(f"{owner} has no setting {key!r}.{nearest}")
    return {key: declared[key.lower()] for key in given}


def check(config_class: type, values: Mapping[str, Any], owner: str) -> dict[str, Any]:
    """`values` under their declared names and in their declared types.

    None unsets a setting, unless the setting gives None a meaning.
    """
    types = declared_types(config_class)
    checked = {}
    for key, name in check_names(config_class, values, owner).items():
        value = values[key]
        try:
            checked[name] = convert(name, types[name], value)
        except InputError:
            if (parse_value(value) if isinstance(value, str) else value) is not None:
                raise
    return checked


def convert(name: str, hint: Any, value: Any) -> Any:
    """`value`, which may be text as typed after a flag, as the type `hint`."""
    adapter = _adapter(hint)
    problems = []
    for reading in _readings(hint, value):
        try:
            if isinstance(reading, bool) and not _mentions(hint, bool) and hint is not Any:
                raise ValueError("should not be true or false")
            converted = adapter.validate_python(reading)
            if isinstance(converted, Schedule):  # its ends obey the setting's limits too
                for end in (converted.start, converted.end):
                    adapter.validate_python(end)
            return converted
        except ValueError as error:
            problems.append(_explain(error))
    raise InputError(f"Bad value {value!r} for {name}: {problems[0]}.")


@functools.cache
def _adapter(hint: Any) -> pydantic.TypeAdapter[Any]:
    options = pydantic.ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True)
    return pydantic.TypeAdapter(hint, config=None if dataclasses.is_dataclass(hint) else options)


def _mentions(hint: Any, wanted: Any) -> bool:
    if typing.get_origin(hint) in (tuple, list):
        return typing.get_origin(hint) is wanted
    return hint is wanted or any(_mentions(part, wanted) for part in typing.get_args(hint))


def _readings(hint: Any, value: Any) -> Iterator[Any]:
    """What the user may have meant, the likeliest first."""
    if isinstance(value, Mapping) and _mentions(hint, Schedule):
        yield {key: parse_value(v) if isinstance(v, str) else v for key, v in value.items()}
    elif isinstance(value, str | int) and _mentions(hint, tuple):
        parsed = parse_value(str(value))
        items = str(value).strip("() ").replace(",", " ").split()
        yield parsed if isinstance(parsed, list | None) else [parse_value(i) for i in items]
    elif isinstance(value, str):
        parsed = parse_value(value)
        yield value if hint in (str, str | None) and parsed is not None else parsed
        yield value.strip().lower()
    else:
        yield str(value) if isinstance(value, PurePath) else value


def _explain(error: ValueError) -> str:
    if not isinstance(error, pydantic.ValidationError):
        return str(error)
    details = error.errors()
    # A union reports on each of its members. Keep to the one that the user was trying to write.
    if about_schedule := [detail for detail in details if detail["loc"][:1] == ("Schedule",)]:
        if isinstance(details[0]["input"], Mapping):
            where = "".join(f"{part}: " for part in about_schedule[0]["loc"][1:])
            return where + about_schedule[0]["msg"].removeprefix("Value error, ").lower()
        if details[0]["type"] in ("float_parsing", "float_type"):
            return "should be a number, or a schedule such as {start: 1, end: 0.1, steps: 10000}"
        details = details[:1]
    reasons = (detail["msg"].removeprefix("Input ").partition(", unable")[0] for detail in details)
    return " or ".join(dict.fromkeys(reasons))


def as_plain(config: Any) -> dict[str, Any]:
    """Every setting as numbers, text, lists and mappings, which `check` reads back."""
    return {field.name: plain(getattr(config, field.name)) for field in dataclasses.fields(config)}


def plain(value: Any) -> Any:
    return pydantic_core.to_jsonable_python(value, fallback=_plain_fallback)


def _plain_fallback(value: Any) -> Any:
    if hasattr(value, "__qualname__"):
        return f"{value.__module__}:{value.__qualname__}"
    return value.tolist() if hasattr(value, "tolist") else f"<{type(value).__name__}>"


def help_lines(config_class: type) -> dict[str, str]:
    """The docstring under each setting. One that is redeclared without any keeps its parent's."""
    lines = {}
    for cls in reversed(config_class.__mro__[:-1]):
        try:
            definition: Any = ast.parse(textwrap.dedent(inspect.getsource(cls))).body[0]
        except OSError, TypeError:  # defined at a prompt
            continue
        for above, below in itertools.pairwise(definition.body):
            match above, below:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    lines[name] = " ".join(text.split())
    return lines


def defaults(config_class: type) -> dict[str, Any]:
    return {
        field.name: field.default_factory() if callable(field.default_factory) else field.default
        for field in dataclasses.fields(config_class)
    }

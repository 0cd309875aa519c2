"""From a name in a flag, a file or a checkpoint to the class that it names.

A stored run may come from anyone. So a class is used only if it is of the expected kind, and
nothing is imported from the folder that the run came in.
"""

import importlib
import importlib.util
import inspect
import itertools
import sys
import typing
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from rl_lightning.common.errors import InputError, suggestion

_distrusted: dict[Path, bool] = {}
"""Folders of stored runs, and whether each is a whole run folder or only holds a checkpoint."""


def distrust(stored: Path) -> None:
    """From now on, refuse to import from the folder of this run or checkpoint."""
    folder = stored.resolve() if stored.is_dir() else stored.resolve().parent
    if folder.name == "checkpoints" and (folder.parent / "metrics.csv").exists():
        folder = folder.parent
    _distrusted[folder] = stored.is_dir() or (folder / "metrics.csv").exists()


def _check_home(name: str) -> None:
    """Looking for a submodule imports its package, so each level is checked before the next."""
    for depth, prefix in enumerate(itertools.accumulate(name.split("."), "{}.{}".format)):
        if prefix in sys.modules or not (spec := importlib.util.find_spec(prefix)):
            continue
        if not spec.has_location:  # built in, or a folder with no code of its own
            continue
        file = Path(str(spec.origin)).resolve()
        root = file.parents[min(depth + (file.stem == "__init__"), len(file.parents) - 1)]
        for folder, is_run in _distrusted.items():
            # A lone checkpoint may well lie beside the user's own code, or above their packages.
            on_path = root.is_relative_to(folder) and (root != folder or not is_run)
            if file.is_relative_to(folder) and not on_path:
                raise InputError(
                    f"Refusing to import {file}: it lies in the folder of a stored run, which "
                    "carries no code. If you trust it, move it out."
                )


def import_module(name: str) -> Any:
    """Import a module that the user named. An error inside that module keeps its traceback."""
    if not all(part.isidentifier() for part in name.split(".")):
        raise InputError(f"{name!r} is not a module name. Write it as for `import`, not as a path.")
    if name not in sys.modules and name.endswith("__main__"):
        raise InputError(f"{name} is a program, which importing would run.")
    try:
        _check_home(name)
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        raise InputError(
            f"No module named {name!r}. Run from the folder that holds it, or add that folder "
            "to PYTHONPATH."
        ) from None


def _find(path: str) -> Any:
    module_name, _, name = path.partition(":")
    found = import_module(module_name)
    for part in name.split("."):
        if not hasattr(found, part):
            raise InputError(
                f"Module {module_name!r} has no {name!r}.{suggestion(part, dir(found))}"
            )
        found = getattr(found, part)
    return found


def _is_kind(found: Any, kind: Any) -> bool:
    return isinstance(found, type) and issubclass(found, kind)


def import_class(path: str, kind: type) -> Any:
    """The class at `module:Class`, which must be a subclass of `kind`."""
    if not _is_kind(found := _find(path), kind):
        raise InputError(f"{path} is not a subclass of {kind.__name__}.")
    return found


def import_maker(path: str, kinds: tuple[type, ...]) -> Any:
    """A class of one of these kinds, or a function whose annotation says that it returns one."""
    made = found = _find(path)
    if inspect.isfunction(found):
        with suppress(NameError):
            made = typing.get_type_hints(found).get("return")
    if not _is_kind(typing.get_origin(made) or made, kinds):
        raise InputError(
            f"{path} is not a registered env, a gymnasium.Env class, or a function that is "
            "annotated with `-> gymnasium.Env`."
        )
    return found


def build(entry: Any, kind: type, *given: Any, homes: Sequence[Any] = ()) -> Any:
    """`Class(*given, **arguments)`, from a class, its name, or `{name: arguments}`.

    Lightning's `{class_path: name, init_args: arguments}` is understood too. A name is
    `module:Class`, `module.Class`, or that of a class in one of the modules `homes`.
    """
    name, arguments = entry, None
    if isinstance(entry, Mapping) and entry.keys() - {"init_args"} == {"class_path"}:
        name, arguments = entry["class_path"], entry.get("init_args")
    elif isinstance(entry, Mapping) and len(entry) == 1:
        [(name, arguments)] = entry.items()
    if isinstance(name, str):
        name = import_class(_full_path(name.strip(), homes), kind)
    if not _is_kind(name, kind) or not isinstance(arguments, Mapping | None):
        raise InputError(
            f"Give a {kind.__name__} class as module:Class, or as {{module:Class: {{name: value}}}}"
            f" with its arguments, not as {entry}."
        )
    return call(name, *given, **arguments or {})


def _full_path(name: str, homes: Sequence[Any]) -> str:
    if ":" in name or "." in name:
        return name if ":" in name else ":".join(name.rsplit(".", 1))
    paths = {one: f"{home.__name__}:{one}" for home in homes for one in home.__all__}
    for one, path in paths.items():
        if one.lower() == name.lower():
            return path
    raise InputError(
        f"Unknown class {name!r}.{suggestion(name, paths)} Give one of your own as module:Class."
    )


def call(function: Callable[..., Any], /, *given: Any, **arguments: Any) -> Any:
    """Wrong arguments are one line. An error inside the function keeps its traceback."""
    try:
        inspect.signature(function).bind(*given, **arguments)
    except TypeError as error:
        name = getattr(function, "__name__", function)
        raise InputError(f"Bad arguments for {name}: {error}.") from None
    return function(*given, **arguments)

"""The user's own code: which files it is in, and whether a variant's part of it has changed."""

import ast
import inspect
import site
import sys
import sysconfig
from pathlib import Path
from types import ModuleType

import rl_lightning

_NOT_THE_USERS = [
    Path(folder).resolve()
    for folder in (
        *site.getsitepackages(),
        site.getusersitepackages(),
        sysconfig.get_path("stdlib"),
        sysconfig.get_path("scripts"),
        *rl_lightning.__path__,
    )
]


def _users_file(module: ModuleType | None) -> Path | None:
    name = getattr(module, "__dict__", {}).get("__file__")
    if not isinstance(name, str) or not Path(name).is_file():
        return None
    path = Path(name).resolve()
    return None if any(map(path.is_relative_to, _NOT_THE_USERS)) else path


def user_modules() -> list[str]:
    """The top-level files and package folders behind what has been imported and not installed."""
    tops = set()
    for name, module in list(sys.modules.items()):
        if not name.startswith("__") and (path := _users_file(module)):
            depth = name.count(".") + (path.stem == "__init__")
            top = path.parents[depth - 1] if depth else path
            if top.name.partition(".")[0] == name.partition(".")[0]:
                tops.add(str(top))
    return sorted(tops)


def definition(cls: type) -> str:
    """A user's class, with whatever it uses from its own file, without comments or layout.

    So adding a second variant to the file does not change the first.
    """
    module = inspect.getmodule(cls)
    if module is None or _users_file(module) is None:
        return ""
    statements = ast.parse(inspect.getsource(module)).body
    wanted, used = {cls.__qualname__.partition(".")[0]}, set[ast.stmt]()
    while found := [s for s in statements if s not in used and _defines(s) & wanted]:
        used.update(found)
        wanted |= {node.id for s in found for node in ast.walk(s) if isinstance(node, ast.Name)}
    return "\n".join(_without_docstrings(s) for s in statements if s in used)


def _defines(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.ClassDef | ast.FunctionDef):
        return {statement.name}
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _without_docstrings(statement: ast.stmt) -> str:
    for node in ast.walk(statement):
        if isinstance(node, ast.ClassDef | ast.FunctionDef):
            node.body = [line for line in node.body if not _is_text(line)] or [ast.Pass()]
    return ast.unparse(statement)


def _is_text(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)

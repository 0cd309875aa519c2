"""Compiling a whole update, and going back to eager, with one line, where that cannot be done."""

import re
import traceback
import types
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import torch

from rl_lightning.acceleration.graphs import Graphs
from rl_lightning.common.messages import say

FREE_RECOMPILES = 4
UPDATES_PER_RECOMPILE = 20_000
"""A compile costs about what half this many compiled updates save, so a run earns more."""
SHELF_SIZE = 64

_DYNAMO = {
    "trace_autograd_ops": True,
    "trace_numpy": False,  # traced NumPy has other random numbers and dtypes
    "recompile_limit": 256,  # we keep a count of our own
    "suppress_errors": False,
}


class _KeepsChangingError(Exception):
    pass


_shelf: dict[Hashable, Graphs] = {}
"""The newest last. Dynamo's guards check that a graph suits whoever takes it."""


class Compiler:
    """Calls `function` through Dynamo, whose guards notice any Python value that changed.

    A `branch` names a path through the function that is expected to need a graph of its own.
    Further graphs for a branch are recompiles, and too many of those end compiling.
    """

    def __init__(self, private: str) -> None:
        """`private` is for `Graphs`."""
        self._private = private
        self.active = self.sealed = False
        self.calls = 0
        self.recompiles = 0
        self.steps = 0
        """For the caller: optimizer steps inside graphs, which Lightning has not counted."""
        self.unstable: str | None = None
        """Why recompiling was given up. It is saved, so that a resumed run stays eager too."""
        self._branches: dict[Hashable, Graphs] = {}

    def start(self, function: Callable[..., Any], device: torch.device, work: Hashable) -> None:
        """Runs with the same `work` are likely to need the same graphs."""
        self._function, self._device, self._work = function, device, (work, device)
        self.active = True
        if self.unstable:
            self.give_up(self.unstable)

    def stop(self) -> None:
        self.active = False
        self._branches = {}

    def shelve(self) -> None:
        """After a run. Only lone graphs are kept, so the next recompiles as if it were alone."""
        while self._branches:
            branch, graphs = self._branches.popitem()
            if graphs.count == 1:
                _shelf[self._work, branch] = graphs
        while len(_shelf) > SHELF_SIZE:
            del _shelf[next(iter(_shelf))]

    def give_up(self, reason: str) -> None:
        self.stop()
        say(f"The update runs eager, not compiled: {reason}.")

    @contextmanager
    def block(self, sealed: bool) -> Iterator[None]:
        """Wraps many calls, since changing Dynamo's settings is too slow to do for each.

        `sealed` promises that the function's private values will not change between them.
        """
        for graphs in self._branches.values():
            graphs.checks = 0
        self.sealed, self.steps = sealed, 0
        try:
            with torch._dynamo.config.patch(_DYNAMO) if self.active else nullcontext():
                yield
        finally:
            self.sealed = False

    def __call__(self, branch: Hashable, *arguments: Any) -> Any:
        self.calls += 1
        try:
            if branch in self._branches:
                return self._branches[branch](arguments, self.sealed)
            return self._first_call(branch, arguments)
        except (
            torch._dynamo.exc.TorchDynamoException,
            torch._dynamo.exc.FailOnRecompileLimitHit,
        ) as error:
            reason = _explain(error)
        # Nothing has run yet. If the fault is in the update itself, this raises it plainly.
        result = self._function(*arguments)
        self.give_up(self.unstable or reason)
        return result

    def _first_call(self, branch: Hashable, arguments: tuple[Any, ...]) -> Any:
        graphs = _shelf.pop((self._work, branch), None)
        graphs = graphs or Graphs(self._function, self._device, self._private)
        graphs.checks = 0
        graphs.before_compiling = lambda _: None
        result = graphs(arguments, False)
        graphs.before_compiling = self._count_recompile
        self._branches[branch] = graphs
        return result

    def _count_recompile(self, code: types.CodeType) -> None:
        self.recompiles += 1
        if self.recompiles > FREE_RECOMPILES + self.calls // UPDATES_PER_RECOMPILE:
            self.unstable = f"{_changed_value(code)} keeps changing (keep it in a tensor)"
            raise _KeepsChangingError

    def state_dict(self) -> dict[str, Any]:
        return {"calls": self.calls, "recompiles": self.recompiles, "unstable": self.unstable}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.calls, self.recompiles = state["calls"], state["recompiles"]
        self.unstable = state["unstable"]


def _changed_value(code: types.CodeType) -> str:
    """A failure names its guard, and then quotes the source."""
    for failure in torch._dynamo.utils.guard_failures.get(code, [])[::-1]:
        if found := re.match(r"[^#\n]*?\bmodel(\.(?!__)[\w.]+)", str(failure)):
            return f"the Python value self{found[1]}"
    return "a Python value that it reads"


def _explain(error: Exception) -> str:
    text = str(error)
    if "InvalidCxxCompiler" in text or "No working C++ compiler" in text:
        return "no C++ compiler was found (install g++, or set CXX)"
    torch_folder = str(Path(torch.__file__).parent)
    stack: list[traceback.FrameSummary] = getattr(error, "real_stack", None) or []
    frames = [frame for frame in stack if not frame.filename.startswith(torch_folder)]
    if frames:
        place = f"{Path(frames[-1].filename).name}:{frames[-1].lineno}"
        return f"`{frames[-1].line}` at {place} cannot be traced"
    cause = getattr(error, "inner_exception", error)
    first_line = str(cause).strip().partition("\n")[0]
    return f"the compiler failed with {type(cause).__name__}: {first_line}"

"""Compiling a whole update, and going back to eager, with one line, where that cannot be done."""

import gc
import re
import traceback
import types
import warnings
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from rl_lightning.messages import say

FREE_RECOMPILES = 4
UPDATES_PER_RECOMPILE = 20_000
"""A compile costs about what half this many compiled updates save, so a run earns more."""

_DYNAMO = {
    "trace_autograd_ops": True,
    "trace_numpy": False,  # traced NumPy has other random numbers and dtypes
    "recompile_limit": 256,  # we keep a count of our own
    "suppress_errors": False,
}
_INDUCTOR = {
    "fallback_random": True,  # the same noise as an eager run
    "size_asserts": False,  # Dynamo's guards have checked the shapes
    "alignment_asserts": False,
}
_INDUCTOR_ON_CPU = {
    "cpp_wrapper": True,
    # These three only shorten compiling, by about half.
    "cpp.vec_isa_ok": True,
    "pattern_matcher": False,
    "compile_threads": 1,
}


class _KeepsChangingError(Exception):
    pass


class Compiler:
    """Calls `function` through Dynamo, whose guards notice any Python value that changed.

    A `branch` names a path through the function that is expected to need a graph of its own.
    Further graphs for a branch are recompiles, and too many of those end compiling.
    """

    def __init__(self) -> None:
        self.active = False
        self.calls = 0
        self.recompiles = 0
        self.unstable: str | None = None
        """Why recompiling was given up. It is saved, so that a resumed run stays eager too."""

    def start(self, function: Callable[..., Any], device: torch.device) -> None:
        self._function, self._device = function, device
        self._compiled: dict[Hashable, Callable[..., Any]] = {}
        self.active = True
        if self.unstable:
            self.give_up(self.unstable)

    def stop(self) -> None:
        self.active = False
        self._compiled = {}

    def give_up(self, reason: str) -> None:
        self.stop()
        say(f"The update runs eager, not compiled: {reason}.")

    @contextmanager
    def configured(self) -> Iterator[None]:
        """Wraps a block of calls, since changing Dynamo's settings is too slow to do for each."""
        if not self.active:
            yield
            return
        with torch._dynamo.config.patch(_DYNAMO):
            yield

    def __call__(self, branch: Hashable, *arguments: Any) -> Any:
        self.calls += 1
        if branch not in self._compiled:
            self._compiled[branch] = self._compile()
        try:
            return self._compiled[branch](*arguments)
        except (
            torch._dynamo.exc.TorchDynamoException,
            torch._dynamo.exc.FailOnRecompileLimitHit,
        ) as error:
            reason = _explain(error)
        # Nothing has run yet. If the fault is in the update itself, this raises it plainly.
        result = self._function(*arguments)
        self.give_up(self.unstable or reason)
        return result

    def _compile(self) -> Callable[..., Any]:
        # Dynamo keeps graphs on the code object. With a private copy, models share no limit.
        code = self._function.__code__.replace()
        function = types.FunctionType(code, self._function.__globals__)
        graphs = 0

        def backend(graph: torch.fx.GraphModule, inputs: list[Any]) -> Any:
            nonlocal graphs
            self.recompiles += graphs > 0
            graphs += 1
            if (
                graphs > 1
                and self.recompiles > FREE_RECOMPILES + self.calls // UPDATES_PER_RECOMPILE
            ):
                self.unstable = f"{_changed_value(code)} keeps changing (keep it in a tensor)"
                raise _KeepsChangingError
            compiled = _inductor(graph, inputs, self._device)
            gc.freeze()  # the compiler's own objects, until the run ends
            return compiled

        return torch.compile(function, backend=backend, fullgraph=True, dynamic=False)

    def state_dict(self) -> dict[str, Any]:
        return {"calls": self.calls, "recompiles": self.recompiles, "unstable": self.unstable}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.calls, self.recompiles = state["calls"], state["recompiles"]
        self.unstable = state["unstable"]


def _inductor(graph: torch.fx.GraphModule, inputs: list[Any], device: torch.device) -> Any:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="torch")  # about torch's own internals
        from torch._inductor.compile_fx import compile_fx  # takes a second to import

        from rl_lightning.acceleration.products import ChooseProducts
        from rl_lightning.acceleration.repeats import MergeRepeats

        options: dict[str, Any] = {**_INDUCTOR, "post_grad_custom_pre_pass": MergeRepeats()}
        if device.type == "cpu":
            options |= {**_INDUCTOR_ON_CPU, "post_grad_custom_post_pass": ChooseProducts()}
        return compile_fx(graph, inputs, config_patches=options)


def _changed_value(code: types.CodeType) -> str:
    failures = torch._dynamo.utils.guard_failures.get(code)
    found = re.search(r"\bmodel(\.[\w.]+)", str(failures[-1])) if failures else None
    return f"the Python value self{found[1]}" if found else "a Python value that it reads"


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

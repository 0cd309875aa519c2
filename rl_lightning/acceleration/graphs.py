"""The compiled forms of one path through a function, and the quickest safe way to call them."""

import logging
import re
import types
import warnings
from collections.abc import Callable
from typing import Any

import torch

from rl_lightning.acceleration.recording import Recorded

_INDUCTOR = {
    "fallback_random": True,  # the same noise as an eager run
    "size_asserts": False,  # Dynamo's guards have checked the shapes
    "alignment_asserts": False,
}
_INDUCTOR_ON_CPU = {
    "cpp_wrapper": True,
    "cpp.use_decompose_tanh": True,  # through exp, in a third of the time
    # These three only shorten compiling, by about half.
    "cpp.vec_isa_ok": True,
    "pattern_matcher": False,
    "compile_threads": 1,
}
CHECKS_BEFORE_TRUST = 2
"""A graph that changes a value which it reads fails its guards by the second call."""
_GUARDS_ON_CODE = {
    *(f"{kind}_MATCH" for kind in ("CLOSURE", "FUNCTION", "MODULE", "CLASS", "BUILTIN")),
    "DICT_NOT_CONTAINS",  # which of the classes has a method
}


class Graphs:
    """They outlive a run, so that its next seed can use them.

    Dynamo rewrites the function, and guards the rewrite. Its own way into that costs as much as
    a small update, so after the first call we ask the guards and call the rewrite ourselves.
    """

    def __init__(self, function: Callable[..., Any], device: torch.device, private: str) -> None:
        """`private` matches the names of the values that only the caller's own code can reach."""
        # Dynamo keeps graphs on the code object. With a private copy, branches share no limit.
        self.code, self._globals = function.__code__.replace(), function.__globals__
        self.device, self.count = device, 0
        self.before_compiling: Callable[[types.CodeType], None] = lambda _: None
        self.checks = 0
        """Calls in a row that have passed the guards, since someone last set this to 0."""
        self._private, self._is_private = re.compile(private), True
        self._names = self.code.co_varnames[: self.code.co_argcount]
        self._guards: Any = None
        self._rewrite: Any = None
        copy = types.FunctionType(self.code, self._globals)
        self._dynamo = torch.compile(copy, backend=self._backend, fullgraph=True, dynamic=False)

    def __call__(self, arguments: tuple[Any, ...], sealed: bool) -> Any:
        """`sealed`: no private value has changed since `checks` was set to 0."""
        if sealed and self._is_private and self.checks >= CHECKS_BEFORE_TRUST:
            return self._rewrite(*arguments)
        if self._guards and self._guards.check(dict(zip(self._names, arguments, strict=True))):
            self.checks += 1
            return self._rewrite(*arguments)
        result, self.checks = self._dynamo(*arguments), 0
        for entry in torch._dynamo.eval_frame._debug_get_cache_entry_list(self.code)[:1]:
            self._guards = entry.guard_manager  # the first is the one that was used last
            self._rewrite = types.FunctionType(entry.code, self._globals)
        return result

    def _backend(self, graph: torch.fx.GraphModule, inputs: list[Any]) -> Any:
        self.before_compiling(self.code)
        self.count += 1
        guards = torch._guards.TracingContext.get().guards_context.dynamo_guards
        self._is_private &= all(
            not guard.name
            or guard.create_fn_name() in _GUARDS_ON_CODE
            or self._private.match(guard.name) is not None
            for guard in guards
        )
        compiled = _inductor(graph, inputs, self.device)
        return Recorded(compiled) if self.device.type == "cuda" else compiled


def _inductor(graph: torch.fx.GraphModule, inputs: list[Any], device: torch.device) -> Any:
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)  # it misses a GPU
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="torch")  # about torch's own internals
        from torch._inductor.compile_fx import compile_fx  # takes a second to import

        from rl_lightning.acceleration.products import ChooseProducts
        from rl_lightning.acceleration.repeats import MergeRepeats

        options: dict[str, Any] = {**_INDUCTOR, "post_grad_custom_pre_pass": MergeRepeats()}
        if device.type == "cpu":
            options |= {**_INDUCTOR_ON_CPU, "post_grad_custom_post_pass": ChooseProducts()}
        return compile_fx(graph, inputs, config_patches=options)

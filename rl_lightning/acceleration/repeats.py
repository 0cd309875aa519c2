"""An Inductor pass that computes a repeated expression once.

Methods that can be overridden one at a time repeat each other's work: a variant calls the actor
and then `super().actor_loss`, which calls it again. Compiled, that costs nothing.
"""

from pathlib import Path
from typing import Any

import torch
from torch._inductor.custom_graph_pass import CustomGraphPass


class MergeRepeats(CustomGraphPass):
    def __call__(self, graph: torch.fx.Graph) -> None:
        first: dict[str, torch.fx.Node] = {}
        for node in list(graph.nodes):
            if _mutates(node.target):
                first.clear()  # what was computed before may no longer hold
            elif _is_pure(node.target):
                # Nodes print as their unique names.
                twin = first.setdefault(repr((node.target, node.args, node.kwargs)), node)
                if twin is not node:
                    node.replace_all_uses_with(twin)
                    graph.erase_node(node)

    def uuid(self) -> bytes:
        """Part of the key of Inductor's cache."""
        return Path(__file__).read_bytes()


def _mutates(target: Any) -> bool:
    return isinstance(target, torch._ops.OpOverload) and target._schema.is_mutable


def _is_pure(target: Any) -> bool:
    return (
        isinstance(target, torch._ops.OpOverload)
        and target.namespace in ("aten", "prims")
        and torch.Tag.nondeterministic_seeded not in target.tags
        and "empty" not in target.name()
    )

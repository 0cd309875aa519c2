"""An Inductor pass that gives each float32 matrix product on a CPU to its fastest kernel.

Inductor sends all of them to MKL. Thin products are better fused with their
neighbours, and with AVX-512 large ones run up to twice as fast in oneDNN, which Inductor itself
uses only for constant weights.
"""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch._inductor import inductor_prims, ir, mkldnn_ir
from torch._inductor.custom_graph_pass import CustomGraphPass
from torch._inductor.lowering import register_lowering
from torch._inductor.pattern_matcher import CallFunctionVarArgs
from torch.backends.cpu import get_cpu_capability

ONEDNN_FROM = 1_400_000
"""Multiply-adds from which oneDNN's speed pays for its 15 microseconds of overhead."""
SHALLOW = 8
"""Inductor unrolls a sum of fewer terms than this."""
NARROW = 32
"""With fewer columns than this, MKL is up to five times faster on the transposed product."""
_USE_ONEDNN = torch.backends.mkldnn.is_available() and get_cpu_capability() == "AVX512"
"""With narrower vectors, MKL is the faster by about a sixth."""
aten = torch.ops.aten


@torch.library.custom_op("rl_lightning::linear", mutates_args=())
def onednn_linear(x: Tensor, weight: Tensor) -> Tensor:
    return x @ weight.T


@onednn_linear.register_fake
def _shape(x: Tensor, weight: Tensor) -> Tensor:
    return x.new_empty(x.shape[0], weight.shape[0])


@register_lowering(torch.ops.rl_lightning.linear.default, type_promotion_kind=None)
def _lower(x: Any, weight: Any) -> Any:
    kernel = mkldnn_ir.LinearUnary
    x = kernel.require_contiguous(kernel.realize_input(x))
    weight = kernel.realize_input(weight)
    ir.as_storage_and_layout(weight, freeze=True)
    rows, columns = weight.get_size()
    if list(weight.get_stride()) not in ([columns, 1], [1, rows]):  # oneDNN takes either order
        weight = kernel.require_contiguous(weight)
    layout = ir.FixedLayout(x.get_device(), x.get_dtype(), [x.get_size()[0], rows])
    node = kernel(layout, inputs=[x, weight], constant_args=[None, "none", [-1], ""])
    return ir.TensorBox.create(node)


def _product(a: Tensor, b: Tensor) -> Tensor:
    (m, k), n = a.shape, b.shape[1]
    if k == 1:
        return a * b
    if m == 1 or n == 1:
        return (a[:, :, None] * b).sum(1)
    if k < SHALLOW:  # b is stored row by row first, so that the loop is vectorised
        return (a[:, :, None] * inductor_prims.force_stride_order(b, (n, 1))).sum(1)
    if _USE_ONEDNN and m * k * n >= ONEDNN_FROM:
        return torch.ops.rl_lightning.linear(a, b.T)
    if n < min(m, NARROW) and not a.is_contiguous():  # the gradient of a first layer's weights
        return (b.T @ a.T).T
    return a @ b


_REPLACEMENTS: dict[Any, Any] = {
    aten.mm.default: _product,
    aten.addmm.default: lambda bias, a, b: _product(a, b) + bias,
}


class ChooseProducts(CustomGraphPass):
    def __call__(self, graph: torch.fx.Graph) -> None:
        for node in list(graph.nodes):
            if node.target in _REPLACEMENTS and not node.kwargs and _is_eligible(node.meta["val"]):
                match: Any = CallFunctionVarArgs(node.target).match(node)
                match.replace_by_example(_REPLACEMENTS[node.target], list(node.args))

    def uuid(self) -> bytes:
        """Part of the key of Inductor's cache."""
        return Path(__file__).read_bytes() + bytes([_USE_ONEDNN])


def _is_eligible(result: Tensor) -> bool:
    return result.device.type == "cpu" and result.dtype == torch.float32

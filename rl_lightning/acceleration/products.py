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
from torch._prims_common import make_contiguous_strides_for
from torch.backends.cpu import get_cpu_capability

from rl_lightning.acceleration.repeats import MergeRepeats

ONEDNN_FROM = 1_400_000
"""Multiply-adds from which oneDNN's speed pays for its 15 microseconds of overhead."""
MOST_PATCHES = 500_000
"""Up to here, a convolution is quicker as a product than in oneDNN, which is slow to call."""
SHALLOW = 8
"""Inductor unrolls a sum of fewer terms than this."""
NARROW = 32
"""With fewer columns than this, MKL is up to five times faster on the transposed product."""
_USE_ONEDNN = torch.backends.mkldnn.is_available() and get_cpu_capability() == "AVX512"
"""With narrower vectors, MKL is the faster by about a sixth."""
_HAS_BFLOAT16 = (
    torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
)
_DTYPES = (torch.float32,) if _HAS_BFLOAT16 else (torch.float32, torch.bfloat16)
"""A CPU without bfloat16 is ten times faster in float32, which is what the sums are in anyway."""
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


def _stored(x: Tensor) -> Tensor:
    """Worked out once and laid out row by row, so that the loops that read it are vectorised."""
    return inductor_prims.force_stride_order(x, make_contiguous_strides_for(x.shape))


def _product(a: Tensor, b: Tensor) -> Tensor:
    (m, k), n = a.shape, b.shape[1]
    if a.dtype == torch.bfloat16:
        return _product(a.float(), b.float()).bfloat16()
    if k == 1:
        return a * b
    if m == 1 or n == 1:
        return (a[:, :, None] * b).sum(1)
    if k < SHALLOW:
        return (a[:, :, None] * _stored(b)).sum(1)
    if _USE_ONEDNN and m * k * n >= ONEDNN_FROM:
        return torch.ops.rl_lightning.linear(a, b.T)
    if n < min(m, NARROW) and not a.is_contiguous():  # the gradient of a first layer's weights
        return (b.T @ a.T).T
    return a @ b


def _patches(x: Tensor, weight: Tensor, stride: list[int]) -> Tensor:
    """(channels * kernel, batch * output pixels): a convolution is the weights times these."""
    x = _stored(x)
    windows = x.unfold(2, weight.shape[2], stride[0]).unfold(3, weight.shape[3], stride[1])
    return windows.permute(1, 4, 5, 0, 2, 3).reshape(weight[0].numel(), -1)


def _convolution(x: Tensor, weight: Tensor, bias: Tensor | None, stride: list[int], *_: Any) -> Any:
    height = (x.shape[2] - weight.shape[2]) // stride[0] + 1
    maps = weight.flatten(1) @ _patches(x, weight, stride)
    maps = maps if bias is None else maps + bias[:, None]
    return maps.view(len(weight), len(x), height, -1).transpose(0, 1).contiguous()


def _convolution_backward(slope: Tensor, x: Tensor, weight: Tensor, *options: Any) -> Any:
    rows = slope.transpose(0, 1).flatten(1)
    return None, (rows @ _patches(x, weight, options[1]).T).view_as(weight), rows.sum(1)


def _is_small_convolution(x: Any, weight: Any, _: Any, *options: Any) -> bool:
    __, padding, dilation, transposed, ___, groups, *wanted = options
    x, weight = x.meta["val"], weight.meta["val"]
    is_plain = (padding, dilation, transposed, groups) == ([0, 0], [1, 1], False, 1)
    is_first_layer = wanted in ([], [[False, True, True]])
    small = x.ndim == 4 and x.numel() * weight[0, 0].numel() <= MOST_PATCHES
    return is_plain and is_first_layer and small and _is_eligible(x) and x.dtype == torch.float32


def _replacement(node: torch.fx.Node) -> Any:
    match node.target:
        case aten.mm.default if _is_eligible(node.meta["val"]):
            return _product
        case aten.addmm.default if _is_eligible(node.meta["val"]):
            return lambda bias, a, b: _product(a, b) + bias
        case aten.convolution.default if _is_small_convolution(*node.args):
            return _convolution
        case aten.convolution_backward.default if _is_small_convolution(*node.args[1:]):
            return _convolution_backward
    return None


class ChooseProducts(CustomGraphPass):
    def __call__(self, graph: torch.fx.Graph) -> None:
        for node in list(graph.nodes):
            if not node.kwargs and (replacement := _replacement(node)):
                _replace(node, replacement)
        MergeRepeats()(graph)

    def uuid(self) -> bytes:
        """Part of the key of Inductor's cache."""
        return Path(__file__).read_bytes() + bytes([_USE_ONEDNN, _HAS_BFLOAT16])


def _replace(node: torch.fx.Node, function: Any) -> None:
    tensors = [argument for argument in node.args if isinstance(argument, torch.fx.Node)]
    match: Any = CallFunctionVarArgs(node.target).match(node)
    match.replace_by_example(lambda *given: function(*given, *node.args[len(given) :]), tensors)


def _is_eligible(result: Tensor) -> bool:
    return result.device.type == "cpu" and result.dtype in _DTYPES

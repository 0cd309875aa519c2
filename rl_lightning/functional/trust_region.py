"""The numerical parts of a trust-region step."""

from collections.abc import Callable

import torch
from torch import Tensor


def conjugate_gradient(product: Callable[[Tensor], Tensor], b: Tensor, steps: int) -> Tensor:
    """Solve F x = b, given only v -> F v. Stops early where F is not positive definite."""
    x, residual, direction = torch.zeros_like(b), b, b
    error = first_error = residual @ residual
    for _ in range(steps):
        bent = product(direction)
        curvature = direction @ bent
        if not curvature > 0:
            break
        x = x + error / curvature * direction
        residual = residual - error / curvature * bent
        previous, error = error, residual @ residual
        if error < 1e-10 * first_error:
            break
        direction = residual + error / previous * direction
    return x


def flat_gradient(output: Tensor, parameters: list[Tensor], create_graph: bool = False) -> Tensor:
    parts = torch.autograd.grad(
        output, parameters, retain_graph=True, create_graph=create_graph, materialize_grads=True
    )
    return torch.cat([part.flatten() for part in parts])


@torch.no_grad()
def assign(parameters: list[Tensor], flat: Tensor) -> None:
    """In place, unlike `vector_to_parameters`, which would swap the parameters' memory."""
    for parameter, part in zip(
        parameters, flat.split([p.numel() for p in parameters]), strict=True
    ):
        parameter.copy_(part.view_as(parameter))

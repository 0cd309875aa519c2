"""Tensors on the CPU as arrays, without paying for `numpy()` at every env step."""

import numpy as np
from torch import Tensor


class Views:
    def __init__(self) -> None:
        self._by_address: dict[int, np.ndarray] = {}

    def __call__(self, tensor: Tensor) -> np.ndarray:
        """A vector comes as one row, which NumPy adds to another row in a third of the time.

        A view keeps its memory alive, so no other tensor can come to have its address.
        """
        try:
            return self._by_address[tensor.data_ptr()]
        except KeyError:
            if len(self._by_address) > 200:
                self._by_address.clear()
            view = self._by_address[tensor.data_ptr()] = np.atleast_2d(tensor.detach().numpy())
            return view

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A copy starts empty: copied views would not be views."""
        return type(self), ()

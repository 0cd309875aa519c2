"""Importing torch and Lightning sooner."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """They make a million lasting objects. Keeping the collector off them saves seconds."""
    is_first = "pytorch_lightning" not in sys.modules
    gc.disable()
    try:
        yield
    finally:
        if is_first:
            gc.freeze()
            atexit.register(gc.unfreeze)  # or Triton reports its frozen objects as leaks
        gc.enable()

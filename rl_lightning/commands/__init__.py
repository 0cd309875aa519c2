"""What the commands share. Nothing here imports torch before it is needed."""

import sys
from collections.abc import Callable, Sequence

from rl_lightning.common.errors import InputError, RLError


def run(main: Callable[[Sequence[str]], None]) -> None:
    """Our own errors are one line. Any other keeps its traceback: it is a fault in some code."""
    try:
        main(sys.argv[1:])
    except RLError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except KeyboardInterrupt:
        sys.exit(130)

"""Errors whose message is all that the user needs: commands print them without a traceback."""

import difflib
from collections.abc import Iterable


class RLError(Exception):
    """A failure that its message explains."""


class InputError(RLError, ValueError):
    """A name, value, file or pairing that cannot be used."""


class TrainingError(RLError, RuntimeError):
    """Something that stops a run once it has begun, such as a NaN."""


def suggestion(name: str, valid: Iterable[str]) -> str:
    """A sentence that offers the valid name nearest to `name`, or nothing if none is near."""
    by_lower = {option.lower(): option for option in valid}
    nearest = difflib.get_close_matches(name.lower(), by_lower, n=1, cutoff=0.5)
    return f" Did you mean {by_lower[nearest[0]]!r}?" if nearest else ""

"""Lines for the person who watches a run."""

import sys

from tqdm import tqdm


def say(line: str) -> None:
    """Write a notice to standard error, above any progress bar."""
    tqdm.write(line, file=sys.stderr)

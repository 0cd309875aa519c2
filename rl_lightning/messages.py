"""Lines for the person who watches a run."""

import sys

from tqdm import tqdm

from rl_lightning.ranks import ranks


def say(line: str) -> None:
    """Write a notice to standard error, above any progress bar."""
    if ranks.index == 0:
        tqdm.write(line, file=sys.stderr)

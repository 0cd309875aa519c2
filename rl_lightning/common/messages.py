"""Lines for the person who watches a run."""

import sys
import threading

from tqdm import tqdm

from rl_lightning.common.ranks import ranks

tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a kill would leak


def say(line: str) -> None:
    """Write a notice to standard error, above any progress bar."""
    if ranks.index == 0:
        tqdm.write(line, file=sys.stderr)

"""Starting the sides, each in a process and a folder of its own, and printing tables."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from turns import MARK

HERE = Path(__file__).parent


class Process:
    def __init__(self, *words: object, **environment: str) -> None:
        self.folder, self.errors = tempfile.TemporaryDirectory(), tempfile.TemporaryFile("w+")  # noqa: SIM115
        path = os.pathsep.join([str(HERE), *os.environ.get("PYTHONPATH", "").split(os.pathsep)])
        self.popen = subprocess.Popen(
            [sys.executable, *map(str, words)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.errors,
            text=True,
            cwd=self.folder.name,
            env={**os.environ, "PYTHONPATH": path, **environment},
        )

    def fail(self) -> None:
        self.errors.seek(0)
        sys.exit(f"{self.popen.args} failed:\n{self.errors.read()}")

    def begin_turn(self, steps: int) -> None:
        print(steps, file=self.popen.stdin, flush=True)

    def end_turn(self) -> tuple[float, int, int | None]:
        """Seconds, env steps and updates."""
        lines = (line for line in self.popen.stdout if line.startswith(MARK))
        return json.loads((next(lines, None) or self.fail()).removeprefix(MARK))

    def close(self) -> None:
        self.popen.kill()
        self.popen.wait()
        self.folder.cleanup()


class Whole(NamedTuple):
    output: str
    seconds: float
    megabytes: float


def run(*words: object, **environment: str) -> Whole:
    """From start to exit."""
    started, process = time.perf_counter(), Process(*words, **environment)
    output = process.popen.stdout.read()
    _, status, usage = os.wait4(process.popen.pid, 0)
    seconds = time.perf_counter() - started
    if status:
        process.fail()
    process.close()
    return Whole(output, seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def ratios(tops: list[float], bottoms: list[float], digits: int = 1) -> str:
    """The median of the rounds' ratios, and their range."""
    each = [top / bottom for top, bottom in zip(tops, bottoms, strict=True)]
    spread = f" ({min(each):.{digits}f} to {max(each):.{digits}f})" if each[1:] else ""
    return f"{statistics.median(each):.{digits}f}x{spread}"


def row(*columns: object) -> None:
    print(f"| {' | '.join(map(str, columns))} |", flush=True)


def header(*columns: str) -> None:
    print()
    row(*columns)
    print(f"{'|---' * len(columns)}|")

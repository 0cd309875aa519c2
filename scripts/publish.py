"""Copy an experiment's scores and figures from studies/ into its folder.

    .venv/bin/python scripts/publish.py experiments/01-tables

Its page says which: a link to NAME.csv stands for the results.csv of studies/NAME, and an image
NAME.FIGURE.png for that study's figures/FIGURE.png.
"""

import re
import shutil
import sys
from pathlib import Path


def publish(folder: Path) -> list[Path]:
    page, written = (folder / "README.md").read_text("utf-8"), []
    for name, study, figure in re.findall(r"\]\((([\w-]+)\.(?:csv|([\w-]+\.png)))\)", page):
        source = Path("studies", study, f"figures/{figure}" if figure else "results.csv")
        written.append(shutil.copyfile(source, folder / name))
    return written


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        print(*publish(Path(argument)), sep="\n")

"""`python -m rl_lightning.report`: write a study's results, figures and page again."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from rl_lightning import commands
from rl_lightning.commands import study_flags
from rl_lightning.runs import tracking
from rl_lightning.studies.folder import StudyFolder


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="python -m rl_lightning.report",
        description="Compare the runs that a study has finished so far.",
    )
    parser.add_argument("study", metavar="STUDY", type=Path, help="a folder that ablate wrote")
    options = study_flags.parse(parser, arguments)
    study, wandb = StudyFolder.open(options.study), tracking.check_options(options.wandb)
    from rl_lightning.studies.reporting import report  # matplotlib is slow to import

    print(report(study, options.metric, wandb))


if __name__ == "__main__":
    commands.run(main)

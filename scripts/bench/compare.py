"""Time rl_lightning and its peers on equal work, and print tables. See docs/speed.md."""

import argparse

import steady
import whole
from cells import CELLS, FIRST_EIGHT, GROUPS
from processes import HERE, run

PEERS = ("SB3", "SBX", "RLtools", "NumPy", "Base")
MODES = ("steady", "whole", "auto", "chores", "study")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("cells", nargs="*", help=f"groups ({', '.join(GROUPS)}), or their cells")
    parser.add_argument("--mode", choices=MODES, default="steady")
    parser.add_argument("--rounds", type=int, help="default: 5, or 3 for whole processes")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2], help="for peers to try")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    options = parser.parse_args()
    options.rounds = options.rounds or (5 if options.mode == "steady" else 3)
    names = [cell for name in options.cells for cell in GROUPS.get(name, [name])]
    known = CELLS if options.mode == "steady" else FIRST_EIGHT
    if unknown := [name for name in names if name not in known]:
        parser.error(f"unknown cells: {', '.join(unknown)}. Choose from {', '.join(known)}.")
    match options.mode:
        case "steady":
            steady.table(names or [*GROUPS["main"]], options)
        case "whole":
            whole.table(names or [*FIRST_EIGHT], options)
        case "auto":
            whole.auto(names or [*FIRST_EIGHT])
        case "chores":
            print(run(HERE / "chores.py").output)
        case "study":
            whole.study()


if __name__ == "__main__":
    main()

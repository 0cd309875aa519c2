"""The examples in the docs run as they are written, only shorter, and the links lead somewhere."""

import importlib
import os
import re
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, expand, tiny_settings

from rl_lightning import Algorithm, fit

PAGES = [
    ROOT / "README.md",
    *sorted([*ROOT.glob("docs/**/*.md"), *ROOT.glob("experiments/**/*.md")]),
]


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def run_command(line):
    words = expand(line.replace("scripts/fit", "python -m rl_lightning.fit"))
    if words[:2] == ["python", "-m"]:
        is_study = words[2] == "rl_lightning.ablate"  # its workers could not be shortened
        importlib.import_module(words[2]).main(words[3:] + ["--dry-run"] * is_study)
    elif words[0] == ".venv/bin/python":
        assert (ROOT / words[1]).exists()
    else:
        assert words[0] in ("pip", "source") or os.access(ROOT / words[0], os.X_OK)


@each([page for page in PAGES if not page.parent.name[0].isdigit() or page.parent == ROOT])
def test_examples_run(page, monkeypatch):
    """test_experiments.py runs the numbered experiments."""
    configure = Algorithm._configure.__func__

    def shortened(cls, env_id, settings):
        short = tiny_settings(cls, steps=70, compile=False)
        return configure(cls, env_id, {**settings, **short})

    monkeypatch.setattr(Algorithm, "_configure", classmethod(shortened))
    shutil.copytree(ROOT / "docs/examples", ".", dirs_exist_ok=True)
    shutil.copytree(ROOT / "docs/examples", "docs/examples")
    shutil.copytree(ROOT / "experiments", "experiments")
    for kind, block in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M):
        assert kind in ("sh", "python", "yaml", "text")
        if kind == "python":
            exec(block, {"__name__": __name__})
        elif kind == "sh":
            for line in block.splitlines():
                run_command(line)
        elif kind == "yaml" and "variants:" in block:
            assert block == Path("study.yaml").read_text()
        elif kind == "yaml":
            Path("example.yaml").write_text(block)
            fit.main(["--config", "example.yaml"])


@each(PAGES)
def test_links(page):
    for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', page.read_text("utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings], link

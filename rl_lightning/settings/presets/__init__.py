"""Settings tuned for one algorithm on one env or family of envs.

`<algorithm>.yaml` maps patterns of env ids, separated by spaces, to settings. Later entries win.
`all.yaml` holds what an env needs under any algorithm.
"""

import inspect
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from rl_lightning.common.registry import ALGORITHMS, algorithm_name
from rl_lightning.settings.config import Config
from rl_lightning.settings.text import read_mapping

COUPLED = [{"train_every", "updates_per_train"}]
"""Tuned as one: if the user gives either, the preset gives neither."""


def preset_for(algorithm: type, env_id: str | None) -> dict[str, Any]:
    """A subclass gets its parent's presets, except for the settings that it declares itself."""
    preset: dict[str, Any] = {}
    inherited: set[type] = set()
    for cls in reversed(algorithm.__mro__):
        config_classes = set(vars(cls).get("Config", object).__mro__)
        for config_class in config_classes - inherited:
            for name in inspect.get_annotations(config_class):
                preset.pop(name, None)
        inherited |= config_classes
        name = "all" if vars(cls).get("Config") is Config else algorithm_name(cls)
        if env_id is not None and name in ("all", *ALGORITHMS):
            preset |= _tuned(name, env_id.rpartition(":")[2])
    return preset


def _tuned(name: str, env_id: str) -> dict[str, Any]:
    path = Path(__file__).with_name(f"{name}.yaml")
    settings: dict[str, Any] = {}
    for patterns, entry in (read_mapping(path) if path.exists() else {}).items():
        if any(fnmatchcase(env_id, pattern) for pattern in patterns.split()):
            settings |= entry
    return settings

"""YAML as people type it, in files and in the values of flags."""

import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

from rl_lightning.common.errors import InputError


class _Loader(yaml.SafeLoader):
    """Reads `3e-4` as a number and `None` as null, and refuses a repeated key."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"{key.value!r} is given twice", problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)

    def construct_integer(self, node: yaml.ScalarNode) -> int:
        """`010` is ten: nobody types octal."""
        digits = node.value.replace("_", "")
        return int(digits) if digits.lstrip("+-").isdigit() else self.construct_yaml_int(node)


class _Dumper(yaml.SafeDumper):
    """Quotes the strings that `_Loader` would take for something else."""

    def represent_tuple(self, values: tuple[Any, ...]) -> yaml.Node:
        return self.represent_sequence("tag:yaml.org,2002:seq", values, flow_style=True)

    def ignore_aliases(self, data: Any) -> bool:
        return True


_UNSEEN = {
    "\t": " The file has a tab, and YAML needs spaces.",
    "\N{NO-BREAK SPACE}": " The file has a no-break space, as pasted text often does.",
}
_EXPONENT = re.compile(r"^[-+]?(\d[\d_]*\.?\d*|\.\d+)[eE][-+]?\d+$")
for _class in (_Loader, _Dumper):
    _class.add_implicit_resolver("tag:yaml.org,2002:float", _EXPONENT, list("-+.0123456789"))
    _class.add_implicit_resolver("tag:yaml.org,2002:null", re.compile("^None$"), ["N"])
_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_integer)
_Dumper.add_representer(tuple, _Dumper.represent_tuple)


def parse_value(text: str) -> Any:
    """The number, list or mapping that `text` spells, or else the text itself."""
    try:
        value = yaml.load(text, _Loader)
    except yaml.YAMLError:
        return text
    is_prose = isinstance(value, dict) and not text.lstrip().startswith("{")
    return text if is_prose or isinstance(value, str) or not text.strip() else value


def read_mapping(path: Path, names_under: str | None = None) -> dict[Any, Any]:
    """The keys of the section `names_under` are text as typed, even `no` or `0.10`."""
    try:
        loader = _Loader(path.read_bytes())
        document = loader.get_single_node()
        for key, section in _entries(document):
            if str(key.value).lower() == names_under:
                for name, _ in _entries(section):
                    name.tag = "tag:yaml.org,2002:str"
        content = document and loader.construct_document(document)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        typed = path.read_bytes()
        hints = "".join(hint for unseen, hint in _UNSEEN.items() if unseen.encode() in typed)
        raise InputError(f"{path}{line}: {error.problem}.{hints}") from None
    except yaml.YAMLError:
        raise InputError(f"{path} is not UTF-8 text.") from None
    if not isinstance(content, dict | None):
        raise InputError(f"{path} should hold lines of the form `name: value`.")
    return content or {}


def _entries(node: yaml.Node | None) -> list[tuple[yaml.Node, yaml.Node]]:
    return node.value if isinstance(node, yaml.MappingNode) else []


def dump(values: Any) -> str:
    return yaml.dump(values, Dumper=_Dumper, sort_keys=False)


def inline(value: Any) -> str:
    """One value on one line, as it would be typed."""
    if isinstance(value, dict) and "start" in value:  # a schedule, without its defaults
        value = {key: part for key, part in value.items() if part not in (None, "linear")}
    text = yaml.dump([value], Dumper=_Dumper, default_flow_style=True, sort_keys=False, width=1e9)
    return text.strip()[1:-1]

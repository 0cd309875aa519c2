"""Values as people type them, precedence, presets and schedules."""

from dataclasses import dataclass
from pathlib import Path

import pytest
from helpers import CLASSES
from hypothesis import given
from hypothesis import strategies as st

import rl_lightning
from rl_lightning import DDPG, TD3, Schedule
from rl_lightning.common.errors import InputError
from rl_lightning.common.registry import ALGORITHMS
from rl_lightning.settings import fields, presets, request, text
from rl_lightning.settings.schedule import crossings


def checked(values):
    return fields.check(TD3.Config, values, "TD3")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (["--batch_norm=False"], {"batch_norm": False}),
        (["--batch-norm"], {"batch_norm": True}),
        (["--hidden_sizes=[64, 64]"], {"hidden_sizes": (64, 64)}),
        (["--hidden_sizes", "64,32"], {"hidden_sizes": (64, 32)}),
        (["--hidden_sizes", "64", "32"], {"hidden_sizes": (64, 32)}),
        (["--hidden_sizes", "64"], {"hidden_sizes": (64,)}),
        (["--max_grad_norm=None", "--gamma=None"], {"max_grad_norm": None}),
        (["--steps", "1e6", "--lr", "3e-4"], {"steps": 1_000_000, "lr": 0.0003}),
        (["--Steps", "100_000", "--seed", "010"], {"steps": 100_000, "seed": 10}),
        (["--noise", "OU", "--compile", "Auto"], {"noise": "ou", "compile": "auto"}),
        (["--lr.start", "1e-3", "--lr.end", "0"], {"lr": Schedule(1e-3, 0)}),
        (["--lr", "{start: 1, end: 0, steps: 1e3}"], {"lr": Schedule(1, 0, 1000)}),
        (["--env_kwargs.g", "-1e1"], {"env_kwargs": {"g": -10.0}}),
    ],
)
def test_flags(line, expected):
    assert checked(request.from_flags(line)) == expected


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"steps": 1.5}, "steps"),
        ({"steps": True}, "should not be true or false"),
        ({"lr": "nan"}, "lr"),
        ({"lr": -1}, "greater than or equal to 0"),
        ({"lr": "fast"}, "a number, or a schedule"),
        ({"lr": {"start": 1}}, "end: field required"),
        ({"lr": {"start": 1, "end": 0, "step": 5}}, "step"),
        ({"lr": {"start": 1, "end": 0, "shape": "exponential"}}, "cannot reach or cross zero"),
        ({"tau": {"start": 2, "end": 0}}, "less than or equal to 1"),
        ({"hidden_sizes": [64, 0]}, "greater than or equal to 1"),
    ],
)
def test_bad_values(values, message):
    with pytest.raises(InputError, match=message):
        checked(values)


@pytest.mark.parametrize(
    "content",
    [
        b"lr: 0.0003\nsteps: 1000000\n",
        b"\xef\xbb\xbflr: 3e-4\r\nSteps: 1e6\r\ntrainer:\r\n",
        "lr: '3E-4'\nsteps: 1_000_000 # é\n".encode("utf-16"),
    ],
)
def test_files_as_people_save_them(content):
    Path("config.yaml").write_bytes(content)
    values = request.from_file("config.yaml")
    assert values.pop("trainer", {}) == {}
    assert checked(values) == {"lr": 0.0003, "steps": 1_000_000}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("lr: 1\nlr: 2", "line 2: 'lr' is given twice"),
        ("lr: 1\nLR: 2", "'LR' is given twice"),
        ("lr = 1", "name: value"),
        ("lr: [1", "line 1"),
        ("trainer:\n\tdevices: 1", "line 2.*has a tab"),
        ("lr:\N{NO-BREAK SPACE}1\nseed: 2", "no-break space"),
    ],
)
def test_bad_files(content, message):
    Path("config.yaml").write_text(content, "utf-8")
    with pytest.raises(InputError, match=message):
        request.from_file("config.yaml")


@given(
    st.dictionaries(st.text(min_size=1), st.sampled_from(["1e3", "None", "no", "010"]) | st.text())
)
def test_text_stays_text_in_a_written_config(values):
    Path("config.yaml").write_bytes(text.dump(values).encode())
    assert text.read_mapping(Path("config.yaml")) == values


def test_flags_beat_the_file_which_beats_the_preset_in_any_order():
    from helpers import cli

    Path("c.yaml").write_text("algo: ddpg\nsteps: 9\ngamma: 0.5\neval_episodes: 0")
    cli("--steps 5 --config c.yaml --out run")
    config = DDPG.load_from_checkpoint("run").config
    assert (config.steps, config.gamma, config.batch_size, config.n_step) == (5, 0.5, 128, 1)


def test_a_subclass_gets_its_parents_presets_except_what_it_declares():
    @dataclass(frozen=True)
    class Config(TD3.Config):
        gamma: float = 0.5

    variant = type("Variant", (TD3,), {"Config": Config})("pendulum")
    assert (variant.config.gamma, variant.config.hidden_sizes) == (0.5, (64, 64))


def test_a_config_without_its_decorator_is_refused():
    class Config(TD3.Config):
        extra: float = 0.5

    with pytest.raises(InputError, match="@dataclass"):
        type("Variant", (TD3,), {"Config": Config})()


@pytest.mark.parametrize("name", ALGORITHMS)
def test_every_setting_has_help_and_every_preset_is_valid(name):
    config_class = getattr(rl_lightning, ALGORITHMS[name].class_name).Config
    assert fields.help_lines(config_class).keys() == fields.declared_types(config_class).keys()
    path = Path(presets.__file__).with_name(f"{name}.yaml")
    for entry in (text.read_mapping(path) if path.exists() else {}).values():
        assert fields.check(config_class, entry, name).keys() == entry.keys()


def test_schedules():
    assert [Schedule(1, 0.1, 10_000).at(t, 99) for t in (0, 5000, 10**6)] == [1, 0.55, 0.1]
    assert Schedule(1, 0).at(1024, budget=1000) == 0
    assert Schedule(1, 0.01, shape="exponential").at(50, 100) == pytest.approx(0.1)
    assert Schedule(1, 0, shape="cosine").at(1, 3) == pytest.approx(0.75)


def test_an_interval_is_not_missed_when_several_envs_jump_over_it():
    assert sum(crossings(step, step + 3, 1000) for step in range(0, 9000, 3)) == 9


@pytest.mark.parametrize("name", ["ddpg", "td3", "sac", "td7"])
def test_ants_sparse_contact_forces_are_not_standardised(name):
    assert not CLASSES[name]("Ant-v5").scaler.standardises

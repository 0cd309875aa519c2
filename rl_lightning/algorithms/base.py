"""What every algorithm is: a LightningModule that collects, updates, evaluates and logs."""

import dataclasses
import gc
import itertools
import time
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pytorch_lightning as pl
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from rl_lightning.algorithms.parts import pairing, saving, starting, trainer_setup
from rl_lightning.algorithms.parts.annealing import Annealed
from rl_lightning.common import seeding
from rl_lightning.common.errors import InputError, TrainingError
from rl_lightning.common.messages import say
from rl_lightning.common.ranks import ranks
from rl_lightning.common.registry import algorithm_name
from rl_lightning.data.clock import Clock
from rl_lightning.data.collector import Collector
from rl_lightning.data.datasets import Experience
from rl_lightning.data.evaluation import Evaluation, evaluate
from rl_lightning.data.statistics import Statistics
from rl_lightning.envs.make import EnvSource, resolve_id
from rl_lightning.envs.player import Step
from rl_lightning.envs.task import SavedEnv, Task
from rl_lightning.exploration import Exploration
from rl_lightning.settings import config as configs
from rl_lightning.settings import fields, text
from rl_lightning.settings.presets import COUPLED, preset_for
from rl_lightning.settings.schedule import Schedule, value_at
from rl_lightning.specs import ActionKind


class Algorithm(pl.LightningModule):
    """`env` is a Gymnasium id or a function that returns an env. The rest are `Config`'s fields."""

    Config: ClassVar[Any] = configs.Config
    default_env: ClassVar[str]
    action_kinds: ClassVar[tuple[ActionKind, ...]]
    several_devices: ClassVar[bool] = False
    """Whether averaging its gradients is all that it takes to train on more than one."""
    config: configs.Config

    def __init__(self, env: EnvSource | SavedEnv | None = None, **settings: Any) -> None:
        super().__init__()
        self.automatic_optimization = False
        trainer_setup.silence_irrelevant_warnings()
        self.is_loaded = isinstance(env, SavedEnv)
        if not self.is_loaded:
            env, settings = starting.inherit(type(self), env, settings)
        env = self.default_env if env is None else env
        env = resolve_id(env) if isinstance(env, str) else env
        self.config, self.preset = self._configure(env if isinstance(env, str) else None, settings)
        seeding.seed_globals(self.config.seed, "construction")
        with pairing.naming_others():
            self.task = Task(env, self.config, self.wants_table())
        self.config = pairing.with_vector_size(self.config, self.task, settings.get("num_envs"))
        self.obs_spec, self.action_spec = self.task.observations.spec, self.task.actions.spec
        self.check_env()
        self.clock, self.statistics = Clock(), Statistics()
        self.annealed = Annealed(self.config)
        self.last_evaluation: Evaluation | None = None
        self._build()
        self.hparams.update(self.settings())
        self._parked_rng: dict[str, Any] | None = None
        self._ticked: float | None = None

    def _build(self) -> None:
        self.build_networks()
        rng = seeding.generator(self.config.seed, "exploration")
        self.exploration = self.build_exploration(rng)
        self.experience = self.build_experience(Collector(self.task, self.config, self.clock, self))

    # What an algorithm defines

    def build_networks(self) -> None:
        raise NotImplementedError

    def build_exploration(self, rng: np.random.Generator) -> Exploration:
        return Exploration(rng)

    def build_experience(self, collector: Collector) -> Experience:
        raise NotImplementedError

    def act(self, obs: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
        """The actions to train with, one per env, in canonical form."""
        raise NotImplementedError

    def act_greedily(self, obs: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
        """The actions of evaluation and `predict`, in canonical form."""
        raise NotImplementedError

    def update(self, batch: Any) -> None:
        """Learn from one batch."""
        raise NotImplementedError

    def before_update(self) -> None:
        """Plain Python, before each update."""

    def after_update(self) -> None:
        """Plain Python, after each update. `self.updates` counts that update already."""

    def after_episode(self, env: int) -> None:
        self.exploration.reset(env)

    def after_step(self, steps: list[Step]) -> None:
        """Plain Python, after each training step, with what happened in every copy of the env."""

    def extras(self, step: Step) -> Mapping[str, Any]:
        """Numbers or arrays to store with a step. They come back in `batch.extras`."""
        return {}

    def q_value(self, obs: np.ndarray, action: np.ndarray) -> np.ndarray:
        """The return that the agent expects from canonical observations and actions."""
        raise InputError(f"{type(self).__name__} has no Q function.")

    def wants_table(self) -> bool | None:
        """Whether observations come as row numbers. None means: if there are few enough."""
        return False

    def check_env(self) -> None:
        pairing.check_actions(self)

    def start_from_saved(self) -> None:
        """Before the first step of a new run: take what `init_from` and `prefill` name."""
        if self.config.init_from:
            starting.load_weights(self, Path(self.config.init_from))

    def check_machine(self, device: torch.device) -> None:
        """Refuse to train where it cannot work. A saved policy still loads there."""

    # What an algorithm, or its user, calls

    @property
    def env_steps(self) -> int:
        return self.clock.env_steps

    @property
    def updates(self) -> int:
        return self.clock.updates

    @property
    def compiled(self) -> bool:
        """Whether updates run as a compiled graph."""
        return False

    def now(self, name: str) -> float:
        """A setting's value at this env step, for plain Python. Losses read `self.annealed`."""
        return value_at(getattr(self.config, name), self.clock.env_steps, self.config.steps)

    def record(self, name: str, value: Tensor | float) -> None:
        """Log the mean of `value`, averaged until the next row. Works inside a compiled update."""
        self.statistics.record(name, value)

    def predict(self, obs: Any, action_mask: Any = None) -> Any:
        """The policy's action for one observation, or a batch of them, in the env's own units."""
        if action_mask is None and self.action_spec.masked:
            warnings.warn(
                "This policy was trained with action masks, so without one it may choose a "
                'forbidden action. Pass action_mask=info["action_mask"].',
                stacklevel=2,
            )
        return self.task.predict(self.act_greedily, obs, action_mask)

    def evaluate(self, episodes: int | None = None, seed: int | None = None) -> Evaluation:
        config = self.config
        episodes = episodes or config.eval_episodes or configs.Config.eval_episodes
        seed = config.seed if seed is None else seed
        return evaluate(self.task, self.act_greedily, episodes, seed, config.eval_max_steps)

    def settings(self) -> dict[str, Any]:
        """Everything that defines this model, as plain values."""
        named = {"algo": algorithm_name(type(self)), "env": self.task.id}
        return {**named, **fields.as_plain(self.config)}

    @classmethod
    def load_from_checkpoint(  # type: ignore[override]
        cls, checkpoint_path: str | Path, map_location: Any = None, **overrides: Any
    ) -> Self:
        """The saved policy, from a checkpoint or a run folder. `predict` does not need the env."""
        overrides.pop("weights_only", None)  # always so
        model: Self = saving.load(cls, Algorithm, Path(checkpoint_path), overrides)
        return model if map_location is None else model.to(map_location)

    @classmethod
    def _configure(cls, env_id: str | None, settings: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        """The config, and what the env's preset changed in it."""
        given = fields.check(cls.Config, settings, cls.__name__)
        preset = fields.check(cls.Config, preset_for(cls, env_id), cls.__name__)
        for together in COUPLED:
            if together & given.keys():
                preset = {name: value for name, value in preset.items() if name not in together}
        config = cls.Config(**{**preset, **given})
        plain, defaults = fields.as_plain(config), fields.defaults(cls.Config)
        changed = [name for name in preset if name not in given and preset[name] != defaults[name]]
        return config, {name: plain[name] for name in changed}

    def reseed(self, seed: int) -> None:
        """Give one process among several its own envs, exploration and batches."""
        seeding.seed_globals(seed, "training")
        fresh = seeding.generator(seed, "exploration")
        self.exploration.rng.bit_generator.state = fresh.bit_generator.state
        self.experience.reseed(seed)

    def _on_device(self, batch: Any) -> Any:
        return batch

    def _learn(self, batch: Any) -> None:
        self.update(batch)

    def _start_compiling(self) -> None:
        say("The update runs eager, not compiled: a table is faster in plain NumPy.")

    def auto_choices(self, device: torch.device) -> dict[str, Any]:
        """Values for the settings that may be `auto`."""
        return {"compile": False, "threads": 1}

    # Lightning's hooks, in the order of a run

    def setup(self, stage: str) -> None:
        trainer_setup.prepare(self.trainer)
        pairing.check_trainer(self, self.trainer)
        ranks.join(self.trainer.strategy)
        choices = self.auto_choices(self.trainer.strategy.root_device)
        self._auto = [name for name in choices if getattr(self.config, name) == "auto"]
        self.config = dataclasses.replace(self.config, **{n: choices[n] for n in self._auto})

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        saving.resume(self, checkpoint)

    def configure_optimizers(self) -> Any:
        return None

    def on_fit_start(self) -> None:
        if self.env_steps == 0:
            self.start_from_saved()
            if ranks.index:
                self.reseed(self._rank_seed())
        if self.config.compile:
            self._start_compiling()
        if self.env_steps >= self.config.steps:
            self.trainer.should_stop = True
            say(f"Already at {self.env_steps:,} env steps. Give a larger `steps` to go on.")

    def _rank_seed(self) -> int:
        seed = self.config.seed
        return seeding.derive(seed, "rank", ranks.index) if ranks.index else seed

    def train_dataloader(self) -> DataLoader[Any]:
        self.experience.config = self.config
        # Without a generator of its own, the loader would draw from the global one.
        return DataLoader(self.experience, batch_size=None, generator=torch.Generator())

    def on_train_start(self) -> None:
        if self.env_steps == 0:
            self._announce()
        self.hparams.update(self.settings())
        for logger in self.loggers:
            logger.log_hyperparams(self.settings())
        self._threads_before = torch.get_num_threads()
        torch.set_num_threads(int(self.config.threads))
        self._thresholds_before = gc.get_threshold()
        # Make full collections rare: each scans torch's million objects, for 0.2 s.
        gc.set_threshold(*self._thresholds_before[:2], 1_000)
        self._ticked = time.perf_counter()
        self._global_step_at_epoch_end = self.global_step
        seeding.seed_globals(self._rank_seed(), "training")
        self.experience.collector.seed = self._rank_seed()
        self.open_envs()
        if self._parked_rng is not None:
            seeding.set_global_state(self._parked_rng)

    def _announce(self) -> None:
        if self.preset:
            changes = ", ".join(f"{name}={text.inline(v)}" for name, v in self.preset.items())
            say(f"Preset for {self.task.id}: {changes}")
        if not self.experience.planned_updates():
            say(f"Nothing will be learned: {self.config.steps:,} steps allow no update.")

    def open_envs(self) -> None:
        self.experience.open()

    def close_envs(self) -> None:
        self.experience.collector.close()

    def run_block(self, block: Iterable[Any]) -> None:
        clock = self.clock
        for batch in block:
            self.before_update()
            self._learn(self._on_device(batch))
            clock.updates, clock.updated_at = clock.updates + 1, clock.env_steps
            self.after_update()

    def training_step(self, block: Iterable[Any]) -> None:
        clock, first_step = self.clock, self.clock.env_steps + 1
        self.experience.config = self.config
        try:
            self.run_block(block)
        finally:  # also after an error, because a NaN loss is the likely cause of a NaN action
            for name in self.statistics.fold():
                if name.startswith("loss/"):
                    raise TrainingError(
                        f"{name} became NaN or infinite between env steps {first_step} and "
                        f"{clock.env_steps}. A lower lr, or max_grad_norm, may help."
                    ) from None
        finished = list(itertools.chain(*ranks.gather(self.experience.collector.finished)))
        self.statistics.add_numbers("train/return", [score for score, _ in finished])
        self.statistics.add_numbers("train/length", [length for _, length in finished])
        self.experience.collector.finished.clear()
        if clock.log_is_due(self.config):
            self._log_row({})

    def on_train_epoch_end(self) -> None:
        if self.env_steps > self.clock.evaluated_at:
            self.clock.evaluated_at = self.env_steps
            self._log_row(self._evaluation_metrics())
        if self.last_evaluation is not None:
            self.log_dict(self.last_evaluation.metrics(), logger=False, sync_dist=ranks.count > 1)
        if self.global_step == self._global_step_at_epoch_end:
            trainer_setup.count_optimizer_steps(self.trainer, 1)  # or ModelCheckpoint skips
        self._global_step_at_epoch_end = self.global_step
        if self.env_steps >= self.config.steps:
            self.trainer.should_stop = True

    def _evaluation_metrics(self) -> dict[str, float]:
        previous = self.last_evaluation
        own = self.evaluate() if self.config.eval_episodes and ranks.index == 0 else None
        self.last_evaluation = ranks.gather(own)[0]
        if self.last_evaluation is None:
            return {}
        if self.last_evaluation.cut and not (previous and previous.cut):
            say(self.last_evaluation.cut_notice())
        return self.last_evaluation.metrics()

    def _log_row(self, evaluation: dict[str, float]) -> None:
        """Straight to the loggers: `self.log` rounds counters to float32 and skips batches."""
        self._tick()
        self.statistics.fold()  # what callbacks have recorded since the block
        self.clock.logged_at = self.env_steps
        schedules = [name for name, v in vars(self.config).items() if isinstance(v, Schedule)]
        row = {
            "env_steps": self.env_steps,
            "updates": self.updates,
            "wall_seconds": round(self.clock.wall_seconds, 3),
            **evaluation,
            **self.statistics.take(),
            **{f"schedule/{name}": self.now(name) for name in schedules},
        }
        for logger in self.loggers:
            logger.log_metrics(row, step=self.env_steps)
            logger.save()
        trainer_setup.publish(self.trainer, row)

    def _tick(self) -> None:
        if self._ticked is not None:
            before, self._ticked = self._ticked, time.perf_counter()
            self.clock.wall_seconds += self._ticked - before

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self._tick()
        saving.save(self, checkpoint)

    def teardown(self, stage: str) -> None:
        ranks.leave()
        if self._ticked is not None:
            self._tick()
            self._ticked, self._parked_rng = None, seeding.global_state()
            torch.set_num_threads(self._threads_before)
            gc.set_threshold(*self._thresholds_before)
            self.close_envs()

    # What a checkpoint holds beside the tensors of `state_dict`

    def _stateful_modules(self) -> dict[str, Any]:
        """Submodules with Python state of their own, such as running statistics."""
        return {n: m for n, m in self.named_modules() if hasattr(m, "python_state")}

    def policy_state(self) -> dict[str, Any]:
        """What belongs with the weights in every checkpoint."""
        return {name: module.python_state() for name, module in self._stateful_modules().items()}

    def load_policy_state(self, state: dict[str, Any]) -> None:
        for name, module in self._stateful_modules().items():
            module.load_python_state(state[name])

    def training_state(self) -> dict[str, Any]:
        """What only resuming needs. NumPy values are welcome."""
        evaluation = self.last_evaluation
        return {
            "clock": dataclasses.asdict(self.clock),
            "experience": self.experience.state_dict(),
            "exploration": self.exploration.state_dict(),
            "statistics": self.statistics.state_dict(),
            "evaluation": evaluation and dataclasses.asdict(evaluation),
            "rng": self._parked_rng if self._ticked is None else seeding.global_state(),
        }

    def load_training_state(self, state: dict[str, Any]) -> None:
        vars(self.clock).update(state["clock"])
        self.experience.load_state_dict(state["experience"])
        self.exploration.load_state_dict(state["exploration"])
        self.statistics.load_state_dict(state["statistics"])
        self.last_evaluation = state["evaluation"] and Evaluation(**state["evaluation"])
        self._parked_rng = state["rng"]

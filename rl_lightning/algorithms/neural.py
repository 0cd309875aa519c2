"""The base of the algorithms that train networks: optimizers, targets and the compiled update."""

import copy
import functools
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from rl_lightning.acceleration import planning
from rl_lightning.acceleration.compiler import Compiler
from rl_lightning.algorithms.base import Algorithm
from rl_lightning.algorithms.parts import sealing, trainer_setup
from rl_lightning.algorithms.parts.optimizers import LR_SETTING, Optimizers
from rl_lightning.common.ranks import ranks
from rl_lightning.data.batch import as_tensor
from rl_lightning.data.statistics import Records
from rl_lightning.functional.targets import soft_update
from rl_lightning.networks.encoders import Encoder, encoder_for
from rl_lightning.networks.inference import Inference
from rl_lightning.networks.layers import set_target_mode
from rl_lightning.networks.scaling import ObservationScaler
from rl_lightning.networks.shortcut import Shortcut
from rl_lightning.settings.config import GradientConfig, NetworkConfig

Network = TypeVar("Network", bound=nn.Module)
_CPU = torch.device("cpu")
_ANSWERS = {True: lambda: True, False: lambda: False}


class NeuralAlgorithm(Algorithm):
    Config: ClassVar[Any] = NetworkConfig
    config: GradientConfig
    questions: ClassVar[tuple[str, ...]] = ()
    """Yes-or-no methods that `update` calls. They are plain Python, asked just before it, and
    each combination of answers gets a graph of its own."""

    def __init__(self, env: Any = None, **settings: Any) -> None:
        self._targets: list[tuple[nn.Module, nn.Module]] = []
        super().__init__(env, **settings)
        self.compiler, self._shortcut = Compiler(sealing.PRIVATE), Shortcut()
        self.named_optimizers = Optimizers(self.build_optimizers)
        self._inference = Inference(self)

    def _build(self) -> None:
        self.scaler = ObservationScaler(self.obs_spec, self.config.normalize_obs)
        super()._build()

    # What an algorithm defines

    def build_optimizers(self) -> dict[str, Optimizer]:
        """By name, so a variant adds its own to `super().build_optimizers()`."""
        raise NotImplementedError

    def policy(self, obs: Tensor) -> Tensor:
        """The actions of evaluation and `predict`, for a batch of scaled observations.

        If there are action masks, they come as a second argument.
        """
        raise NotImplementedError

    def build_encoder(self) -> nn.Module | None:
        """What comes before a network's hidden layers: scaled observations to (B, features)."""
        return encoder_for(self.obs_spec, getattr(self.config, "encoder", None))

    # What an algorithm, or its variant, calls

    def encoder(self) -> Encoder:
        """A new encoder, with its width: each network has one of its own."""
        return Encoder.measure(self.build_encoder(), self.obs_spec.shape)

    @property
    def compiled(self) -> bool:
        return self.compiler.active

    @property
    def uses_tensors(self) -> bool:
        """False where a setting has put a NumPy table in place of the networks."""
        return True

    def adam(
        self, trained: nn.Module | Iterable[Tensor], lr: str | float = "lr", **options: Any
    ) -> Optimizer:
        """`lr` is a number, or the name of the setting that it should follow."""
        return torch.optim.Adam([self._group(trained, lr)], **{"fused": True, **options})

    def sgd(self, trained: nn.Module | Iterable[Tensor], lr: str | float = "lr") -> Optimizer:
        return torch.optim.SGD([self._group(trained, lr)])

    def _group(self, trained: nn.Module | Iterable[Tensor], lr: str | float) -> dict[str, Any]:
        """A network may hold a target, which is not trained with it."""
        of_targets = {p for target, _ in self._targets for p in target.parameters()}
        given = trained.parameters() if isinstance(trained, nn.Module) else trained
        parameters = [parameter for parameter in given if parameter not in of_targets]
        if isinstance(lr, str):
            return {"params": parameters, "lr": self._setting_now(lr), LR_SETTING: lr}
        return {"params": parameters, "lr": lr}

    def _setting_now(self, name: str) -> float:
        """A learning rate that is left unset, such as `critic_lr`, is `lr`."""
        return self.now("lr" if getattr(self.config, name) is None else name)

    def optimizer(self, name: str) -> Optimizer:
        return self.named_optimizers[name].optimizer

    def optimize(self, optimizer: str | Optimizer, loss: Tensor) -> None:
        """One step down the mean of `loss`: differentiate, clip, step, and record."""
        named = self.named_optimizers[optimizer]
        loss = loss.mean() if loss.ndim else loss
        if torch.compiler.is_compiling():
            norm = named.traceable.minimize(loss, self.config.max_grad_norm)
        else:
            norm = named.minimize(loss, self.config.max_grad_norm, self)
        self.record("loss/" + named.name, loss)
        self.record("grad_norm/" + named.name, norm)

    def make_target(self, network: Network) -> Network:
        """A frozen copy that follows `network` in `update_targets`."""
        target = copy.deepcopy(network).requires_grad_(False)
        set_target_mode(target, self.training)
        self._targets.append((target, network))
        return target

    def update_targets(self, tau: float | Tensor) -> None:
        """The newest first, so that a target of a target stays one move behind it."""
        for target, online in self._targets[::-1]:
            soft_update(target, online, tau)

    def reset_network(self, network: nn.Module) -> None:
        """Initialise a network, or a part of one, afresh: weights, optimizer state and target."""
        network.apply(lambda module: getattr(module, "reset_parameters", lambda: None)())
        ranks.share(network.state_dict().values())
        self.named_optimizers.forget(network.parameters())
        fresh = set(network.modules())
        for target, online in self._targets:
            for target_part, part in zip(target.modules(), online.modules(), strict=True):
                if part in fresh:
                    soft_update(target_part, part, 1.0)

    def infer(
        self, function: Callable[..., Tensor], obs: np.ndarray, *more: np.ndarray
    ) -> np.ndarray:
        """`function` of canonical observations: scaled, in eval mode, in float32, no gradient."""
        device, scale = self._device, self._modules["scaler"].forward  # type: ignore[union-attr]
        if device == _CPU:
            scaled = scale(obs.astype(np.float32, copy=False))
            if not more and (output := self._shortcut([function], scaled)) is not None:
                return output
            inputs = torch.from_numpy(scaled)
        else:
            inputs = scale(torch.from_numpy(obs).to(device))
        others = [as_tensor(array).to(device) for array in more]
        with self._inference:
            return function(inputs, *others).numpy(force=True)

    def act_greedily(self, obs: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
        return self.infer(self.policy, obs) if mask is None else self.infer(self.policy, obs, mask)

    def forward(self, obs: Tensor, *mask: Tensor) -> Tensor:
        return self.policy(self.scaler(obs), *mask)

    def train(self, mode: bool = True) -> Any:
        super().train(mode)
        for target, _ in self._targets:
            set_target_mode(target, mode)
        return self

    def evaluate(self, episodes: int | None = None, seed: int | None = None) -> Any:
        with self._inference.repeated():
            return super().evaluate(episodes, seed)

    # One update, eager or compiled

    def scale(self, batch: Any) -> Any:
        """The batch as `update` sees it. Buffers hold observations unscaled."""
        return batch.map_obs(self.scaler.forward)

    def _on_device(self, batch: Any) -> Any:
        if self._device == _CPU or not self.uses_tensors:
            return batch
        return self.trainer.strategy.batch_to_device(batch)

    def follow_schedules(self) -> None:
        if self.annealed.refresh(self.config, self.clock.env_steps):
            self.named_optimizers.follow(self._setting_now)

    def _learn(self, batch: Any) -> None:
        if not self.uses_tensors:
            return super()._learn(batch)
        self.follow_schedules()
        attributes, compiler = self.__dict__, self.compiler
        answers: tuple[bool, ...] = ()
        try:
            for question in self.questions:  # a later one may ask an earlier one
                answers += (answer := bool(getattr(self, question)()),)
                attributes[question] = _ANSWERS[answer]
            if compiler.active:
                if not (compiler.sealed and self.named_optimizers.is_synced):
                    self.named_optimizers.sync()
                records = compiler((answers, batch.reward.shape[0]), self, batch)
                compiler.steps += compiler.active and _optimizer_steps(records[0])
            else:
                records = _whole_update(self, batch)
        finally:
            for question in self.questions:
                attributes.pop(question, None)
        self.statistics.add(records)
        if ranks.count > 1:  # batch statistics, for one, differ between the processes
            alike = {*self.scaler.buffers(), *self.annealed.buffers()}
            ranks.share(buffer for buffer in self.buffers() if buffer not in alike)

    # Lightning's hooks

    def auto_choices(self, device: torch.device) -> dict[str, Any]:
        if not self.uses_tensors:
            return super().auto_choices(device)
        tensors, work = self.update_size()
        enough = planning.updates_worth_compiling(tensors, work)
        is_long = self.experience.planned_updates() >= enough
        return {
            "compile": is_long and device.type == "cpu" and ranks.count == 1,
            "threads": planning.thread_count(work),
        }

    def update_size(self) -> tuple[int, int]:
        """How many tensors are trained, and their entries times the samples of an update."""
        sizes = [p.numel() for p in self.parameters() if p.requires_grad]
        samples = getattr(self.config, "batch_size", 1) or getattr(self.config, "rollout_steps", 1)
        return len(sizes), sum(sizes) * samples

    def configure_optimizers(self) -> Any:
        return self.named_optimizers.all() or None

    def _start_compiling(self) -> None:
        if not self.uses_tensors:
            return super()._start_compiling()
        but_the_seed = repr({**vars(self.config), "seed": None})
        work: Any = (
            type(self),
            self.obs_spec,
            self.action_spec,
            but_the_seed,
            self.trainer.precision,
        )
        self.compiler.start(_whole_update, self.device, work)

    def on_fit_start(self) -> None:
        self.compiler.stop()
        super().on_fit_start()

    def on_train_start(self) -> None:
        super().on_train_start()
        self.train()
        self.named_optimizers.attach(self.trainer)
        # A rate given on resume beats the restored one.
        self.named_optimizers.follow(self._setting_now)

    def run_block(self, block: Iterable[Any]) -> None:
        if self.compiler.active and (
            obstacle := trainer_setup.compile_obstacle(self.trainer)
            or self.named_optimizers.obstacle()
        ):
            self.compiler.give_up(obstacle)
        # Autocast would go on using its copies of the weights from before an optimizer step.
        torch.set_autocast_cache_enabled(False)
        sealed = self.compiler.active and sealing.is_sealed(self)
        self.named_optimizers.is_synced = False
        try:
            with self.compiler.block(sealed), self._inference.repeated():
                super().run_block(block)
        finally:
            torch.set_autocast_cache_enabled(True)
        trainer_setup.count_optimizer_steps(self.trainer, self.compiler.steps)

    def teardown(self, stage: str) -> None:
        self.compiler.shelve()
        super().teardown(stage)

    def training_state(self) -> dict[str, Any]:
        return {**super().training_state(), "compiler": self.compiler.state_dict()}

    def load_training_state(self, state: dict[str, Any]) -> None:
        super().load_training_state(state)
        self.compiler.load_state_dict(state["compiler"])


def _whole_update(model: NeuralAlgorithm, batch: Any) -> Records:
    """The one function that is compiled."""
    model.statistics.begin_capture()
    model.update(model.scale(batch))
    return model.statistics.end_capture(batch.obs.device)


@functools.cache
def _optimizer_steps(recorded: tuple[str, ...]) -> int:
    return sum(name.startswith("grad_norm/") for name in recorded)

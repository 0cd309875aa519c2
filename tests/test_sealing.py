"""A compiled update skips its guards only where nothing could make them fail."""

from types import SimpleNamespace

import gymnasium as gym
import pytest
from cautious_td3 import CautiousTD3
from held_noise_td3 import HeldNoiseTD3
from helpers import ROUNDING, SHORT, assert_same_weights, both_ways, each_algorithm, fit, tiny
from torch import nn

from rl_lightning import DDPG, TD3
from rl_lightning.acceleration.graphs import CHECKS_BEFORE_TRUST
from rl_lightning.algorithms.neural import NeuralAlgorithm
from rl_lightning.algorithms.parts.sealing import is_sealed


@each_algorithm(lambda cls: issubclass(cls, NeuralAlgorithm))
def test_our_algorithms_are_sealed(cls):
    assert is_sealed(tiny(cls))


def test_any_user_code_between_updates_breaks_the_seal():
    class Resetting(CautiousTD3):
        def after_update(self):
            pass

    class Layer(nn.Identity):
        pass

    patched, hooked, extended = TD3(), TD3(), TD3()
    patched.explore = lambda obs: obs
    hooked.actor.head.register_forward_hook(print)
    extended.actor.body.append(Layer())
    assert is_sealed(CautiousTD3())
    assert not any(map(is_sealed, [Resetting(), HeldNoiseTD3(), patched, hooked, extended]))


class Counting(DDPG):
    def on_train_end(self):
        self.checks = [graphs.checks for graphs in self.compiler._branches.values()]


def test_guards_are_asked_only_at_the_start_of_a_sealed_block():
    _, compiled = both_ways(Counting)
    assert compiled.checks == [CHECKS_BEFORE_TRUST]


@pytest.mark.slow
def test_a_value_that_the_env_changes_takes_effect_at_once():
    def trained(compile):
        shared = SimpleNamespace(steps=0, scale=1.0)

        def count(reward):
            shared.steps += 1
            shared.scale = 1.0 if shared.steps < 66 else -5.0  # in the middle of a block
            return reward

        class Curriculum(DDPG):
            def td_target(self, batch):
                return shared.scale * super().td_target(batch)

        def make_env():
            return gym.wrappers.TransformReward(gym.make("Pendulum-v1"), count)

        return fit(tiny(Curriculum, make_env, compile=compile, **SHORT))

    assert_same_weights(trained(True), trained(False), ROUNDING)


def test_freezing_a_layer_between_updates_takes_effect_at_once():
    class Freezing(DDPG):
        def after_update(self):
            if self.updates == 16:  # in the middle of a block
                self.critic[0].head.requires_grad_(False)

    _, compiled = both_ways(Freezing)
    assert compiled.compiler.recompiles == 1

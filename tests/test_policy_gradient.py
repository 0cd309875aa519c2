"""On-policy methods."""

import itertools

import gymnasium as gym
import numpy as np
import pytest
import stable_baselines3 as sb3
import torch
from gymnasium import spaces
from helpers import both_ways, fit, same_weights, slow, tiny
from hypothesis import given
from hypothesis import strategies as st
from stable_baselines3.common.logger import Logger
from torch import distributions
from toy_envs import AnySpaces, Counter, Fork, Match

from rl_lightning import A2C, PPO, TRPO, PPOPenalty, QActorCritic, Reinforce
from rl_lightning.data.rollouts import Rollout
from rl_lightning.functional.distributions import Gaussian, MultiSoftmax, Softmax
from rl_lightning.functional.exact import policy_q
from rl_lightning.functional.returns import discounted_sum, generalized_advantage
from rl_lightning.functional.trust_region import conjugate_gradient, flat_gradient

FAMILY = [Reinforce, QActorCritic, A2C, PPO, PPOPenalty, TRPO]


def watched(cls, seen):
    """A subclass that keeps each whole rollout, with the actor's log-probabilities at its end."""

    class Watched(cls):
        def before_epochs(self, batch):
            seen.append((batch, self.log_prob(batch).detach()))
            super().before_epochs(batch)

    return Watched


@pytest.mark.parametrize(
    ("discount", "expected"), [(0.5, [1.25, 1, 2]), (0, [0.25, -3, 2])], ids=["limit", "end"]
)
def test_gae_where_the_second_step_ends_an_episode(discount, expected):
    reward, discount, continues, value, next_value = torch.tensor(
        [[1, 1, 1], [0.5, discount, 0.5], [1, 0, 1], [2, 4, 6], [4, 8, 14]]
    )
    advantage = generalized_advantage(reward, discount, continues, value, next_value, 0.5)
    assert advantage.tolist() == expected


@given(st.lists(st.tuples(st.floats(-5, 5), st.floats(0, 1)), min_size=1, max_size=40))
def test_a_discounted_sum_obeys_its_recursion(pairs):
    terms, carry = torch.tensor(pairs, dtype=torch.float64).T
    total = discounted_sum(terms, carry)
    torch.testing.assert_close(total, terms + carry * torch.cat([total[1:], torch.zeros(1)]))


@pytest.mark.parametrize(("ending", "last"), [("terminated", 0), ("truncated", 0.5), ("both", 0)])
def test_a_rollout_holds_only_real_steps(ending, last):
    seen = []
    raw = {"normalize_obs": False, "normalize_reward": False, "gamma": 0.5}
    fit(tiny(watched(PPO, seen), lambda: Counter(ending=ending), **raw))
    batch = seen[0][0]
    found = torch.stack([batch.obs[:, 0], batch.next_obs[:, 0], batch.discount], 1).unique(dim=0)
    assert found.tolist() == [[0, 1, 0.5], [1, 2, 0.5], [2, 3, last]]


def reference(ours, output):
    if isinstance(ours, Gaussian):
        normal = distributions.Normal(output[:, :3], output[:, 3:].exp())
        return distributions.Independent(normal, 1)
    if isinstance(ours, Softmax):
        return distributions.Categorical(logits=output)
    return distributions.Independent(distributions.Categorical(logits=output.view(-1, 2, 3)), 1)


@pytest.mark.parametrize("ours", [Softmax(), MultiSoftmax((3, 3)), Gaussian()])
def test_distributions_agree_with_torchs(ours):
    old, new = torch.randn(2, 5, 6, generator=torch.Generator().manual_seed(0))
    theirs, rng = reference(ours, old), np.random.default_rng(0)
    action = torch.from_numpy(ours.draw(old.numpy(), rng))
    torch.testing.assert_close(ours.log_prob(old, action), theirs.log_prob(action))
    torch.testing.assert_close(ours.entropy(old), theirs.entropy())
    torch.testing.assert_close(ours.mode(old), theirs.mode)
    kl = distributions.kl_divergence(theirs, reference(ours, new))
    torch.testing.assert_close(ours.kl(old, new), kl)
    many = old[:1].expand(20_000, -1)
    surprise = -ours.log_prob(many, torch.from_numpy(ours.draw(many.numpy(), rng))).mean()
    assert float(surprise) == pytest.approx(float(theirs.entropy()[0]), abs=0.03)


@pytest.mark.parametrize("cls", FAMILY)
@pytest.mark.parametrize(
    "space",
    [
        spaces.MultiDiscrete([[2, 3]], start=[[1, -1]]),
        spaces.MultiBinary(3),
        spaces.Box(0, np.inf, (2,)),
        spaces.Discrete(3, start=-1),
    ],
    ids=str,
)
def test_any_actions(cls, space):
    model = fit(tiny(cls, lambda: AnySpaces(action_space=space), steps=70, spread="network"))
    assert model.updates
    assert space.contains(model.predict(np.zeros(1)))


@pytest.mark.parametrize("cls", FAMILY)
def test_data_comes_from_the_current_weights_and_keeps_actions_unclipped(cls):
    seen, acted, log = [], [], []

    class Spy(watched(cls, seen)):
        def act(self, obs):
            action = super().act(obs)
            output = torch.from_numpy(self.infer(self.actor, obs))
            acted.extend(self.distribution.log_prob(output, torch.from_numpy(action)).tolist())
            return action

    space = spaces.Box(5, 9, (2,))
    fit(tiny(Spy, lambda: AnySpaces(space, reward=1.0, log=log), num_envs=1, lr=0.05))
    assert len(seen) > 2
    kept = torch.cat([batch.old_log_prob for batch, _ in seen])
    torch.testing.assert_close(kept, torch.tensor(acted[: len(kept)]), atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(kept, torch.cat([now for _, now in seen]))  # every ratio is 1
    assert max(batch.action.max() for batch, _ in seen) > 1.5 > np.max(log) == 1


@pytest.mark.parametrize(
    ("cls", "settings"),
    [(PPO, {"rollout_steps": 65, "batch_size": 64}), (Reinforce, {}), (TRPO, {"rollout_steps": 1})],
)
@pytest.mark.parametrize("reward", [0, 1])
def test_a_batch_of_one_or_of_equal_advantages_stays_finite(cls, settings, reward):
    settings = {"num_envs": 1, "normalize_advantages": True, "steps": 70, **settings}
    model = fit(tiny(cls, lambda: Counter((reward,)), **settings))
    assert all(value.isfinite() for value in model.trainer.callback_metrics.values())
    assert all(parameter.isfinite().all() for parameter in model.parameters())


def test_a_budget_ends_in_mid_rollout_and_no_rate_is_negative():
    model = fit(tiny(A2C, steps=1_000, num_envs=1, rollout_steps=256, batch_size=None))
    assert (model.env_steps, model.updates) == (1_000, 3)
    assert model.optimizer("actor").param_groups[0]["lr"] == pytest.approx(2e-3 * (1 - 0.768))


def test_reinforce_stops_on_an_env_that_never_ends():
    model = fit(tiny(Reinforce, lambda: Counter(ending=None), num_envs=1))
    assert (model.env_steps, model.updates) == (200, 6)


@pytest.mark.parametrize(
    ("reward_to_go", "baseline", "gamma"),
    list(itertools.product([False, True], ["none", "constant", "learned"], [1, 0.5])),
)
def test_every_unbiased_reinforce_averages_to_the_exact_gradient(reward_to_go, baseline, gamma):
    gradients = []

    class Measured(Reinforce):
        def update(self, batch):
            parameters = list(self.actor.parameters())
            gradients.append(-flat_gradient(self.actor_objective(batch), parameters).numpy())

    model = Measured(
        Fork,
        **{"reward_to_go": reward_to_go, "baseline": baseline, "gamma": gamma},
        **{"discount_steps": True, "normalize_reward": False, "eval_episodes": 0},
        **{"hidden_sizes": [], "episodes_per_update": 25, "num_envs": 2, "steps": 12_000},
    )
    fit(model)
    logits = model.actor(torch.eye(2)).detach().double().numpy()

    def value(logits):
        policy = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
        return policy[0] @ policy_q(Fork().P, policy, gamma)[0]

    nudges = 1e-5 * np.eye(4).reshape(4, 2, 2)
    exact = np.reshape([value(logits + n) - value(logits - n) for n in nudges], (2, 2)) / 2e-5
    exact = np.concatenate([exact.T.ravel(), exact.sum(0)])  # by weight, then by bias
    error = np.std(gradients, 0) / np.sqrt(len(gradients))
    assert (np.abs(np.mean(gradients, 0) - exact) < 4 * error).all()
    assert (4 * error[:4] < 0.3 * np.abs(exact[:4])).all()  # so a wrong scale would show


def test_by_default_reinforce_steps_in_proportion_to_the_return():
    def first_step(scale):
        class Plain(Reinforce):
            def process_rollout(self, rollout):
                return rollout.replace(reward=scale * rollout.reward)

            def build_optimizers(self):
                return {"actor": self.sgd(self.actor, "lr")}

        model = Plain(
            baseline="none", lr=1, steps=10, rollout_steps=10, num_envs=1, eval_episodes=0
        )
        before = torch.nn.utils.parameters_to_vector(model.actor.parameters()).clone()
        return (torch.nn.utils.parameters_to_vector(fit(model).actor.parameters()) - before).norm()

    assert (first_step(200) / first_step(100)).item() == pytest.approx(2, rel=1e-3)


def test_the_q_critic_bootstraps_from_the_action_that_was_taken_next():
    model = QActorCritic(gae_lambda=0)
    model.value = lambda obs, action: 10 * obs[:, 0] + action
    column = torch.ones(3, 1)
    obs = torch.arange(4.0)[:, None, None].expand(4, 1, 4)
    discount, continues = torch.tensor([[0.5], [0.5], [0]]), torch.tensor([[1.0], [1], [0]])
    action = torch.tensor([[0], [1], [0]])
    rollout = Rollout(obs[:3], action, column, discount, obs[1:], column, continues=continues)
    with torch.no_grad():
        weight, target = model.advantages(rollout)
    assert (weight.ravel().tolist(), target.ravel().tolist()) == ([0, 11, 20], [6.5, 11, 1])


@pytest.mark.parametrize(("env_id", "nudge"), [("CartPole-v1", 0.12), ("Pendulum-v1", 0.05)])
def test_ppos_gae_and_loss_equal_sb3s(env_id, nudge):
    env = gym.make(env_id, max_episode_steps=20)
    settings = {"n_steps": 64, "batch_size": 64, "n_epochs": 1, "learning_rate": 0, "ent_coef": 0.1}
    peer = sb3.PPO("MlpPolicy", env, seed=0, device="cpu", **settings)
    steps = []
    peer.learn(64, lambda local, _: steps.append(dict(local)) or True)
    ours = PPO(env_id, gamma=0.99, normalize_obs=False, normalize_reward=False, entropy_coef=0.1)

    def copy_weights():
        policy, nets = peer.policy, peer.policy.mlp_extractor
        spread = [policy.log_std] if hasattr(policy, "log_std") else []
        actor = [*nets.policy_net.parameters(), *policy.action_net.parameters(), *spread]
        critic = [*nets.value_net.parameters(), *policy.value_net.parameters()]
        mine = [*ours.actor.parameters(), *ours.critic.parameters()]
        for parameter, source in zip(mine, actor + critic, strict=True):
            parameter.data.copy_(source)

    def column(values):
        return torch.tensor(np.array(values), dtype=torch.float32).unsqueeze(1)

    copy_weights()
    buffer, infos = peer.rollout_buffer, [step["infos"][0] for step in steps]
    ended = column([step["dones"][0] for step in steps])
    limit = column([info["TimeLimit.truncated"] for info in infos])
    assert limit.any()
    next_obs = column([s["infos"][0].get("terminal_observation", s["new_obs"][0]) for s in steps])
    # SB3 has added the value beyond each time limit to its rewards.
    reward = torch.tensor(buffer.rewards) - 0.99 * limit * ours.critic(next_obs)[..., 0].detach()
    obs, action = column(buffer.observations), column(buffer.actions)
    action = action.long()[..., 0] if env_id == "CartPole-v1" else action
    discount, weight = 0.99 * (1 - ended + limit), torch.ones(64, 1)
    batch = ours.prepare(
        Rollout(obs, action, reward, discount, next_obs, weight, continues=1 - ended)
    )
    assert batch.advantage.numpy() == pytest.approx(buffer.advantages.ravel(), abs=1e-4)
    assert batch.value_target.numpy() == pytest.approx(buffer.returns.ravel(), abs=1e-4)

    torch.manual_seed(0)
    for parameter in peer.policy.parameters():
        parameter.data += nudge * torch.randn_like(parameter)
    copy_weights()
    peer.set_logger(Logger(None, []))
    peer.train()
    theirs = peer.logger.name_to_value
    assert 0.05 < theirs["train/clip_fraction"] < 0.95
    loss = ours.actor_objective(batch) + 0.5 * ours.value_loss(batch).mean()
    actor_loss = theirs["train/policy_gradient_loss"] + 0.1 * theirs["train/entropy_loss"]
    assert ours.actor_objective(batch).item() == pytest.approx(actor_loss, abs=1e-5)
    assert loss.item() == pytest.approx(theirs["train/loss"], rel=1e-5)


@pytest.mark.parametrize("cls", [PPO, slow(PPOPenalty)])
def test_ppo_logs_its_diagnostics_and_compiles(cls):
    _, compiled = both_ways(cls, update_epochs=2)
    logged = set(compiled.trainer.callback_metrics)
    assert logged >= {"kl", "clip_fraction", "entropy", "explained_variance"}


@pytest.mark.parametrize(("kl", "beta"), [(0.006, 0.5), (0.01, 1), (0.016, 2)])
def test_the_kl_penalty_adapts(kl, beta):
    model = PPOPenalty()
    model.adapt(torch.tensor(kl))
    assert model.beta == beta


@pytest.mark.parametrize("env", ["CartPole-v1", "Pendulum-v1"])
def test_trpos_steps_respect_the_kl_limit(env):
    moves = []

    class Measured(TRPO):
        def after_epochs(self, batch):
            moves.append(
                self.distribution.kl(batch.old_output, self.actor(batch.obs)).mean().item()
            )

    fit(tiny(Measured, env, steps=1_000, max_kl=0.02, update_epochs=1))
    assert len(moves) == 15
    assert 0.005 < np.median(moves) < max(moves) <= 0.02


@pytest.mark.parametrize("trouble", ["zero gradient", "negative curvature", "no improvement"])
def test_a_trpo_step_that_fails_leaves_the_policy_bit_identical(trouble):
    model, untouched = tiny(TRPO), tiny(TRPO)
    obs = torch.ones(1, 4)
    old = model.actor(obs).detach()

    def loss():
        change = (model.actor(obs) - old)[0, 0]
        if trouble == "no improvement":
            return change + 1e9 * change.square()
        return 0 * change if trouble == "zero gradient" else change

    def kl():
        sign = -100 if trouble == "negative curvature" else 1
        return sign * model.distribution.kl(old, model.actor(obs)).mean()

    model.trust_region_step(loss, kl)
    assert same_weights(model, untouched)


def test_conjugate_gradient():
    matrix = torch.tensor([[4.0, 1], [1, 3]])
    solution = conjugate_gradient(matrix.mv, torch.tensor([1.0, 2]), 10)
    assert solution.tolist() == pytest.approx([1 / 11, 7 / 11])


@pytest.mark.parametrize("cls", FAMILY)
def test_learns_whatever_the_units(cls):
    settings = {"steps": 4_000, "eval_every": 0, "eval_episodes": 30, "log_every": 4_000}
    settings |= {"lr": {"start": 0.01, "end": 0}, "update_epochs": 1}
    if cls is Reinforce:
        settings |= {"episodes_per_update": 16, "steps": 8_000}
    model = fit(tiny(cls, lambda: Match(unit=1e-3, offset=5), **settings))
    assert model.last_evaluation.mean > -0.04  # the best constant action gets -0.21


def test_acting_sees_whatever_is_done_to_the_actor():
    model, obs = PPO("Pendulum-v1", normalize_obs=False), np.ones((2, 3), np.float32)
    meddlings = [
        lambda: model.actor[0].weight.data.mul_(2),
        lambda: setattr(model.actor[2].weight, "data", torch.eye(64)),
        lambda: model.actor.__setitem__(3, torch.nn.ELU()),
        lambda: model.actor[0].register_forward_hook(lambda *call: -call[-1]),
    ]
    for meddle in meddlings:
        before = model.infer(model.actor, obs)
        meddle()
        expected = model.actor(torch.from_numpy(obs)).detach().numpy()
        assert model.infer(model.actor, obs) == pytest.approx(expected, abs=1e-6)
        assert before != pytest.approx(expected, abs=1e-5)

# As mass.yaml, with the higher rates that Pendulum needs in so few steps.
base:
  config: ddpg-2015
  steps: 14_000
  eval_every: 1_000
  eval_episodes: 5
  gamma: 0.98
  lr: 1e-3
  critic_lr: 2e-3
  hidden_sizes: [64, 64]
  tau: 0.01
  warmup_steps: 1_000
  threads: 1
  compile: true
variants:
  batch norm, targets: {}
  targets alone: {batch_norm: false}
  batch norm alone: {target_networks: false}
  neither: {batch_norm: false, target_networks: false}
  normalize_obs, targets: {batch_norm: false, normalize_obs: true}
grid: {env: [Pendulum-v1, "units:mixed_pendulum"]}
seeds: 5
score: {last: 0.3}

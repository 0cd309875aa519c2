# The paper's settings, with smaller networks, quicker targets and a warm-up.
base:
  config: ddpg-2015
  steps: 8_000
  eval_every: 1_000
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
grid: {env: [PointMass, "units:mixed_point_mass"]}
seeds: 5
score: {last: 0.3}

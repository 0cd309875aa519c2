# One change at a time from a small TD3. Each budget takes about the same time.
base:
  algo: td3
  env: HalfCheetah-v5
  steps: 160_000
  hidden_sizes: [128, 128]
  batch_size: 128
  num_envs: 8
  train_every: 4
  warmup_steps: 10_000
  lr: 1e-3
  tau: 0.01
  n_step: 3
  eval_every: 20_000
  eval_episodes: 3
  threads: 1
variants:
  td3: {}
  an update in 2 steps: {train_every: 2, steps: 100_000}
  batch 64: {batch_size: 64, train_every: 2, steps: 130_000}
  layer norm: {layer_norm: true, steps: 140_000}
  more noise: {noise_std: 0.25}
  tau 0.03: {tau: 0.03}
  short warm-up: {warmup_steps: 2_000}
seeds: [101, 102]

CartPole-v1 Acrobot-v1 MountainCar-v0 LunarLander-v3:
  hidden_sizes: [64, 64]
  lr: {start: 1e-3, end: 0}
  huber_delta: null
  target_every: 250

CartPole-v1:
  steps: 50_000
  hidden_sizes: [128, 128]
  lr: {start: 2.3e-3, end: 0}
  normalize_obs: false
  train_every: 256
  updates_per_train: 128
  target_every: 256

LunarLander-v3:
  steps: 200_000
  hidden_sizes: [128, 128]
  num_envs: 4
  train_every: 4
  eval_every: 20_000

MinAtar/*:
  steps: 500_000
  hidden_sizes: [128]
  num_envs: 4
  train_every: 4
  buffer_size: 100_000
  warmup_steps: 5_000
  lr: 5e-4
  adam_eps: 1.5e-4
  target_every: 1_000
  epsilon: {start: 1, end: 0.05, steps: 100_000}
  eval_every: 50_000
  log_every: 10_000

ALE/* *NoFrameskip-v*:
  steps: 10_000_000
  hidden_sizes: [512]
  batch_size: 32
  train_every: 4
  warmup_steps: 20_000
  lr: 6.25e-5
  adam_eps: 1.5e-4
  target_every: 8_000
  epsilon: {start: 1, end: 0.01, steps: 250_000}
  v_min: -10
  v_max: 10

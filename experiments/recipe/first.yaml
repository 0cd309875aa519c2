# One change at a time from a small SAC. Each budget takes about the same time.
base:
  algo: sac
  env: HalfCheetah-v5
  steps: 120_000
  hidden_sizes: [128, 128]
  batch_size: 128
  num_envs: 8
  train_every: 4
  policy_delay: 2
  warmup_steps: 5_000
  lr: 1e-3
  tau: 0.01
  eval_every: 20_000
  eval_episodes: 3
  threads: 1
variants:
  sac: {}
  td3: {algo: td3, steps: 150_000}
  crossq: {algo: crossq, steps: 80_000, policy_delay: 3, critic_hidden_sizes: [128, 128]}
  td7: {algo: td7, steps: 50_000, tau: 1, copy_every: 100, policy_checkpoints: false}
  width 64: {hidden_sizes: [64, 64], steps: 180_000}
  3-step: {n_step: 3}
  an update in 2 steps: {train_every: 2, steps: 70_000}
  an update in 8 steps: {train_every: 8, steps: 200_000}
  lr 3e-3: {lr: 3e-3}
  gamma 0.97: {gamma: 0.97}
seeds: [101, 102]

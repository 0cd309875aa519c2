Pendulum-v1:
  steps: 20_000
  gamma: 0.98
  hidden_sizes: [64, 64]
  batch_size: 128
  lr: 2e-3
  tau: 0.01

HalfCheetah-v* Hopper-v* Walker2d-v* Ant-v* Humanoid-v* HumanoidStandup-v* Swimmer-v*:
  steps: 1_000_000
  warmup_steps: 5_000
  eval_every: 10_000

Ant-v*:
  normalize_obs: false   # with its 78 sparse contact forces standardised, SAC does worse

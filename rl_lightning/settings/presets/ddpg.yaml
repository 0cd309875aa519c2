# TD3 inherits these, so that with its three ideas off it is the same run as DDPG.

Pendulum-v1:
  steps: 20_000
  gamma: 0.98
  hidden_sizes: [64, 64]
  batch_size: 128
  lr: 2e-3
  tau: 0.01
  eval_every: 2_000

MountainCarContinuous-v0:
  steps: 50_000
  hidden_sizes: [64, 64]
  batch_size: 128
  noise: ou
  noise_std: 0.3
  ou_theta: 0.05
  warmup_steps: 0

HalfCheetah-v* Hopper-v* Walker2d-v* Ant-v* Humanoid-v* HumanoidStandup-v* Swimmer-v*:
  steps: 1_000_000
  warmup_steps: 10_000
  eval_every: 10_000

Ant-v*:
  normalize_obs: false   # with its 78 sparse contact forces standardised, TD3 does not learn
  lr: 3e-4

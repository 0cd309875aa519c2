Pendulum-v1:
  steps: 10_000
  eval_every: 2_000
  critic_hidden_sizes: [128, 128]
  lr: 1e-3
  policy_delay: 2

HalfCheetah-v* Hopper-v* Walker2d-v* Ant-v* Humanoid-v* HumanoidStandup-v* Swimmer-v*:
  critic_hidden_sizes: [512, 512]

Ant-v*:
  normalize_obs: true   # unlike SAC: its batch norm would standardise them anyway

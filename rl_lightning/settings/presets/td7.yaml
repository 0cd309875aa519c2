Pendulum-v1:
  lr: 1e-3
  copy_every: 50
  policy_checkpoints: false   # an episode's return says more about its start than about the policy

HalfCheetah-v* Hopper-v* Walker2d-v* Ant-v* Humanoid-v* HumanoidStandup-v* Swimmer-v*:
  warmup_steps: 25_000
  normalize_obs: false

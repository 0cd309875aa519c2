CartPole-v1 Acrobot-v1:
  steps: 100_000
  num_envs: 8
  rollout_steps: 128
  batch_size: 256
  lr: {start: 1e-3, end: 0}

Pendulum-v1:
  steps: 200_000
  gamma: 0.9
  num_envs: 8
  rollout_steps: 256
  lr: {start: 1e-3, end: 0}

LunarLander-v3:
  steps: 1_000_000
  gamma: 0.999
  gae_lambda: 0.98
  num_envs: 16
  rollout_steps: 256
  batch_size: 256
  entropy_coef: 0.01
  lr: {start: 1e-3, end: 0}
  eval_every: 100_000

HalfCheetah-v* Hopper-v* Walker2d-v* Ant-v* Humanoid-v* HumanoidStandup-v* Swimmer-v*:
  steps: 1_000_000
  num_envs: 8
  rollout_steps: 256
  log_std_init: -0.5
  eval_every: 100_000

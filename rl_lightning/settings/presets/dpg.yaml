rl_lightning/QuadraticBandit-v*:
  steps: 50_000
  noise_std: 0.2
  lr: 1e-4
  critic_lr: 0.5
  eval_episodes: 1

Pendulum-v1:
  steps: 500_000
  gamma: 0.95
  eval_every: 50_000
  log_every: 10_000

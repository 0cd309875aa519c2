CartPole-v1 Acrobot-v1:
  num_envs: 4
  rollout_steps: 32
  gae_lambda: 0.95
  lr: {start: 2e-3, end: 0}

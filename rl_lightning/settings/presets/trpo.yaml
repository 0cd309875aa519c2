CartPole-v1 Acrobot-v1:
  steps: 100_000
  num_envs: 8
  rollout_steps: 256

Pendulum-v1:
  steps: 200_000
  gamma: 0.9
  num_envs: 8
  rollout_steps: 256

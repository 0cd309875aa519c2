CliffWalking-v*:
  steps: 30_000
  gamma: 1
  epsilon: 0.1
  lr: {start: 0.5, end: 0.05}
  eval_episodes: 1

FrozenLake-v* FrozenLake8x8-v*:
  steps: 200_000
  lr: {start: 0.5, end: 0.01, shape: exponential}
  eval_every: 20_000
  eval_episodes: 100

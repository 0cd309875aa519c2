# Example 6.6, for about 500 episodes.
base: {env: CliffWalking-v1, steps: 12_000, lr: 0.5, epsilon: 0.1, eval_every: 3_000, log_every: 500}
variants:
  Q-learning: {algo: q-learning}
  Sarsa: {algo: sarsa}
seeds: 20
score: {metric: train/return, last: 0.25}

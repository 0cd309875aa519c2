# The actor stays as it began, so for one seed every variant sees the same episodes.
base:
  algo: measured:MeasuredReinforce
  env: CartPole-v1
  steps: 15_000
  lr: 0
  critic_lr: 1e-2
  normalize_reward: false
  eval_every: 0
  eval_episodes: 1
  log_every: 1_500
  compile: false
variants:  # each adds one thing to the one above it
  whole return: {baseline: none, reward_to_go: false, gamma: 1}
  + baseline: {baseline: constant, reward_to_go: false, gamma: 1}
  + reward-to-go: {baseline: constant, gamma: 1}
  + discount: {baseline: constant, gamma: 0.95}
  + critic: {baseline: learned, gamma: 0.95}
seeds: 5
score: {metric: gradient_variance, last: 0.5, better: lower, scale: log}

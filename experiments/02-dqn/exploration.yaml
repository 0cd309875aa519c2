# The settings of replay.yaml. Epsilon falls from 1 to 0.05 in 10,000 steps.
base:
  algo: dqn
  env: CartPole-v1
  steps: 50_000
  hidden_sizes: [64, 64]
  lr: {start: 1e-3, end: 0}
  normalize_obs: true
  train_every: 4
  updates_per_train: 1
  target_every: 250
  eval_episodes: 5
  threads: 1
  compile: true
variants:
  epsilon-greedy: {}
  Boltzmann 1: {exploration: boltzmann, temperature: 1}
  Boltzmann 0.1: {exploration: boltzmann, temperature: 0.1}
seeds: 10
score: {last: 0.5}
plot: [train/return]

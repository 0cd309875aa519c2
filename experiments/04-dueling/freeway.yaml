base:
  algo: dueling-dqn
  env: MinAtar/Freeway-v1
  steps: 150_000
  n_step: 3
  batch_size: 32
  train_every: 8
  epsilon: {start: 1, end: 0.05, steps: 30_000}
  eval_episodes: 2
  threads: 1
  compile: true
seeds: 3

# The MinAtar preset, with the paper's batch of 32.
base:
  algo: rainbow
  env: MinAtar/Breakout-v1
  steps: 200_000
  batch_size: 32
  eval_every: 25_000
  eval_episodes: 50
  eval_max_steps: 2_000
  threads: 1
  compile: true
variants:
  Rainbow: {}
  no double: {double: false}
  no priorities: {prioritized: false}
  no dueling: {dueling: false}
  no multi-step: {n_step: 1}
  no distribution: {categorical: false}
  no noise: {noisy: false, epsilon: {start: 1, end: 0.05, steps: 100_000}}
  DQN: {algo: dqn}
seeds: 3

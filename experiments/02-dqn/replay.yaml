# Every variant makes one update in four steps.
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
  DQN: {}
  no target: {target_networks: false}
  no replay: {replay: false}
  neither: {replay: false, target_networks: false}
seeds: 10
score: {last: 0.5}

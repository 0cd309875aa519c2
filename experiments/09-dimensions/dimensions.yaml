base:
  env: PointMass
  steps: 8_000
  hidden_sizes: [64, 64]
  gamma: 0.95
  lr: 1e-3
  eval_every: 2_000
  eval_episodes: 30
  threads: 1
variants:
  DDPG: &replay {algo: ddpg, batch_size: 64, tau: 0.01, compile: true}
  NAF: {<<: *replay, algo: naf}
  diagonal NAF: {<<: *replay, algo: naf, diagonal: true}
  DQN on a grid:
    {<<: *replay, algo: dqn, action_bins: 3, epsilon: {start: 1, end: 0.1, steps: 4_000}}
  random: {algo: td-prediction, steps: 8}
grid: {env_kwargs.dimensions: [1, 2, 4, 7]}
seeds: 5

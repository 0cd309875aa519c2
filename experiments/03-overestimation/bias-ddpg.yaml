base:
  env: Hopper-v5
  steps: 40_000
  hidden_sizes: [64, 64]
  batch_size: 100
  warmup_steps: 1_000
  eval_every: 4_000
  eval_episodes: 3
  trainer.callbacks: [OverEstimation]
  threads: 1
  compile: true
variants:
  DDPG: {algo: ddpg}
  TD3: {algo: td3}
seeds: 4
score: {metric: value/bias, last: 0.5, better: lower}
plot: [[value/predicted, value/actual]]

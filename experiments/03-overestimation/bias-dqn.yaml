base:
  algo: dqn
  env: MinAtar/Breakout-v1
  steps: 100_000
  batch_size: 32
  target_every: 250
  epsilon: {start: 1, end: 0.05, steps: 20_000}
  eval_every: 10_000
  trainer.callbacks: [{OverEstimation: {episodes: 30}}]
  threads: 1
  compile: true
variants:
  DQN: {}
  Double DQN: {double: true}
seeds: 4
score: {metric: value/bias, last: 0.5, better: lower}
plot: [[value/predicted, value/actual]]

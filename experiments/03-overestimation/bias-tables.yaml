# Example 6.7 of Sutton and Barto. An episode takes 2 steps if it goes left, and 1 if it goes right.
base:
  algo: q-learning
  env: MaximizationBias
  steps: 400
  lr: 0.1
  epsilon: 0.1
  eval_every: 20
  eval_episodes: 1
  trainer.callbacks: [OverEstimation]
variants:
  Q-learning: {}
  Double Q: {double: true}
seeds: 40
score: {metric: train/length, last: 1, better: lower}
plot: [[value/predicted, value/actual]]

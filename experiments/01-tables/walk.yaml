# Example 6.2. An episode averages 9 steps, so this is about 100 episodes.
base:
  algo: td-prediction
  env: RandomWalk
  steps: 900
  initial_value: 0.5
  eval_every: 90
  eval_episodes: 1
  trainer.callbacks: [ExactError]
variants:
  TD 0.05: {lr: 0.05}
  TD 0.1: {lr: 0.1}
  MC 0.01: {algo: mc-prediction, lr: 0.01}
  MC 0.02: {algo: mc-prediction, lr: 0.02}
  MC 0.04: {algo: mc-prediction, lr: 0.04}
seeds: 30
score: {metric: value/rms_error, better: lower}

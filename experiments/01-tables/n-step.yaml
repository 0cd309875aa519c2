# Figure 7.2. An episode of 19 states averages 100 steps, so this is about 10 episodes.
base:
  algo: td-prediction
  env: RandomWalk
  env_kwargs: {states: 19}
  steps: 1_000
  initial_value: 0.5
  eval_every: 100
  eval_episodes: 1
  trainer.callbacks: [ExactError]
variants:
  n = 1: {n_step: 1}
  n = 4: {n_step: 4}
  n = 16: {n_step: 16}
  n = 64: {n_step: 64}
grid: {lr: [0.05, 0.1, 0.2, 0.4, 0.8]}
seeds: 10
score: {metric: value/rms_error, last: 1, better: lower}

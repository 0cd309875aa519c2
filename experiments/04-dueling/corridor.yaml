base:
  algo: everywhere:AnyFirstAction
  env: everywhere:OneStepAnywhere
  policy: everywhere:greedy
  epsilon: 0.001
  gamma: 0.9
  target: q
  approximator: network
  normalize_obs: false
  steps: 240_000
  batch_size: 32
  lr: {start: 1e-3, end: 0}
  eval_every: 12_000
  log_every: 12_000
  eval_episodes: 1
  trainer.callbacks: [ExactError]
  threads: 1
  compile: true
variants:
  single stream: {hidden_sizes: [50, 50]}
  dueling: {hidden_sizes: [50, 25], dueling: true}
grid: {env_kwargs.actions: [5, 10, 20]}
seeds: 5
score: {metric: value/squared_error, last: 0.5, better: lower, scale: log}

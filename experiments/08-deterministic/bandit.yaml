# One constant feature makes the policy a plain vector. Noise is in units of 10, half the range.
base:
  steps: 4_000
  num_envs: 10
  features: 1
  tilings: 1
  normalize_obs: false
  eval_every: 500
  compile: false
variants:
  deterministic, noise 0.001: {algo: "regression:Deterministic", noise_std: 0.001}
  stochastic, from 0.001: {algo: "regression:Stochastic", noise_std: 0.001}
  deterministic, noise 0.1: {algo: "regression:Deterministic", noise_std: 0.1}
  stochastic, from 0.1: {algo: "regression:Stochastic", noise_std: 0.1}
grid: {env_kwargs.dimensions: [10, 25, 50], lr: [0.001, 0.002, 0.004, 0.008]}
seeds: 5
score: {scale: log}

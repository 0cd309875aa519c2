# The best of the third study, on another task.
base:
  env: Hopper-v5
  steps: 140_000
  hidden_sizes: [128, 128]
  batch_size: 128
  num_envs: 4
  warmup_steps: 5_000
  lr: 1e-3
  temperature: 0.2
  eval_every: 20_000
  eval_episodes: 5
  threads: 1
variants:
  sac: {algo: sac, train_every: 2, policy_delay: 2, tau: 0.01}
  crossq: {algo: crossq, train_every: 3, critic_hidden_sizes: [128, 128]}
seeds: [101, 102]

# One-step targets, and budgets of about two minutes.
base:
  algo: sac
  env: HalfCheetah-v5
  steps: 140_000
  hidden_sizes: [128, 128]
  batch_size: 128
  num_envs: 4
  train_every: 2
  policy_delay: 2
  warmup_steps: 5_000
  lr: 1e-3
  tau: 0.01
  eval_every: 20_000
  eval_episodes: 3
  threads: 1
variants:
  sac: {temperature: 0.2}
  sac with layer norm: {temperature: 0.2, layer_norm: true, average_critics: true, lr: 2e-3}
  sac 256 wide: {temperature: 0.2, hidden_sizes: [256, 256], train_every: 4, steps: 120_000}
  td3 with layer norm: {algo: td3, layer_norm: true, noise_std: 0.15}
  crossq: {algo: crossq, temperature: 0.2, critic_hidden_sizes: [128, 128], policy_delay: 3, train_every: 3}
  td7 64 wide:
    {algo: td7, hidden_sizes: [64, 64], tau: 1, copy_every: 100, policy_checkpoints: false,
     normalize_obs: true, train_every: 4}
seeds: [101, 102]

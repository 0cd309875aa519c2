# The paper's settings, but for networks of 128x128 in place of 400x300, and 300k steps of its 1M.
base:
  algo: td3
  env: Hopper-v5
  steps: 300_000
  eval_every: 30_000
  log_every: 10_000
  threads: 1
  compile: true
variants:
  TD3: &td3 {hidden_sizes: [128, 128], batch_size: 100, warmup_steps: 1_000}
  no delay: {<<: *td3, policy_delay: 1}
  no smoothing: {<<: *td3, target_noise: 0}
  one critic: {<<: *td3, n_critics: 1}
  DDPG: {<<: *td3, algo: ddpg}
  PPO: {algo: ppo}
seeds: 3

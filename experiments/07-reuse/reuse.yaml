# The PPO paper's settings for MuJoCo: rollouts of 2,048 steps, and 10 passes in batches of 64.
base:
  env: Hopper-v5
  steps: 150_000
  num_envs: 8
  rollout_steps: 256
  log_std_init: -0.5
  eval_every: 30_000
  eval_episodes: 5
  threads: 1
  compile: true
variants:
  ratio alone: {algo: ppo-penalty, kl_penalty: 0, lr: 3e-4}
  KL penalty: {algo: ppo-penalty, lr: 3e-4}
  clipping: {algo: ppo, lr: 3e-4}
  TRPO: {algo: trpo}
seeds: 5
plot: [kl]

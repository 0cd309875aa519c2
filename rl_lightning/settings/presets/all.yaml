ALE/* *NoFrameskip-v*:
  frame_stack: 4
  clip_rewards: true
  eval_max_steps: 27_000   # the emulator's own limit of 108,000 frames
  eval_every: 100_000
  eval_episodes: 3
  log_every: 10_000

CliffWalking-v*:
  eval_max_steps: 200

rl_lightning/RandomWalk-v* rl_lightning/MaximizationBias-v*:
  gamma: 1
  steps: 20_000

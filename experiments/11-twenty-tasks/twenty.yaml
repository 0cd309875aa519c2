base:
  eval_episodes: 3
  eval_max_steps: 500
  threads: 1
variants:
  DDPG:  # it names every setting that a preset would change on any of these tasks
    algo: ddpg
    steps: 50_000
    eval_every: 10_000
    hidden_sizes: [128, 128]
    batch_size: 128
    gamma: 0.99
    lr: 1e-3
    tau: 0.005
    warmup_steps: 2_000
    normalize_obs: true
    noise: gaussian
    noise_std: 0.2
    compile: true
  random: {algo: td-prediction, steps: 8}
  planner: {algo: td-prediction, steps: 8, wrappers: ["planner:Planner"]}
grid:
  env:
    - Pendulum-v1
    - rl_lightning/PointMass-v0
    - InvertedPendulum-v5
    - Reacher-v5
    - Pusher-v5
    - Swimmer-v5
    - Hopper-v5
    - Walker2d-v5
    - HalfCheetah-v5
    - dm_control/cartpole-balance-v0
    - dm_control/cartpole-swingup-v0
    - dm_control/acrobot-swingup-v0
    - dm_control/reacher-easy-v0
    - dm_control/ball_in_cup-catch-v0
    - dm_control/finger-spin-v0
    - dm_control/finger-turn_easy-v0
    - dm_control/fish-upright-v0
    - dm_control/cheetah-run-v0
    - dm_control/walker-stand-v0
    - dm_control/walker-walk-v0
seeds: 1
normalize: [random, planner]

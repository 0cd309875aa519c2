# No clipping: it would scale every episode's gradient to one length, and so erase its return.
base:
  algo: reinforce
  env: CartPole-v1
  steps: 60_000
  max_grad_norm: null
  eval_every: 5_000
  eval_episodes: 5
  compile: false
variants:  # each adds one thing to the one above it
  whole return: {baseline: none, reward_to_go: false, gamma: 1}
  + baseline: {baseline: constant, reward_to_go: false, gamma: 1}
  + reward-to-go: {baseline: constant, gamma: 1}
  + discount: {baseline: constant, gamma: 0.95}
  + critic: {baseline: learned, gamma: 0.95}
seeds: 5
score: {last: 1}

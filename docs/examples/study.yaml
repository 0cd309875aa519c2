base: {algo: td3, steps: 15000}
variants:                      # the first is the baseline
  full: {}
  no delay: {policy_delay: 1}
  mine: {algo: "cautious_td3:CautiousTD3", pessimism: 0.6}
grid: {env: [Pendulum-v1, MountainCarContinuous-v0]}
seeds: 5

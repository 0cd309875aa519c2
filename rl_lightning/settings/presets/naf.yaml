Pendulum-v1:
  steps: 30_000
  gamma: 0.98
  hidden_sizes: [64, 64]
  batch_size: 128
  lr: {start: 3e-3, end: 3e-4}
  tau: 0.01

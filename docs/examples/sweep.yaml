# wandb sweep --project NAME docs/examples/sweep.yaml, then the `wandb agent` line that it prints.
program: rl_lightning.fit
command: ["${env}", "${interpreter}", -m, "${program}", "${args}"]
method: random
run_cap: 20
metric: {name: eval/return, goal: maximize}
parameters:
  algo: {value: td3}
  lr: {distribution: log_uniform_values, min: 1.0e-4, max: 1.0e-2}
  hidden_sizes: {values: [[64, 64], [128, 128]]}
  batch_norm: {values: [true, false]}
  max_grad_norm: {values: [null, 1]}

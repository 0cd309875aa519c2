# Hiraoka et al. 2022: dropout and layer norm let two critics do the work of REDQ's ten.
algo: sac
dropout: 0.01
layer_norm: true
average_critics: true
updates_per_train: 20
policy_delay: 20
lr: 3e-4

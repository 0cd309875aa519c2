# Chen et al. 2021: ten critics, of which each target asks two, bear twenty updates a step.
algo: sac
n_critics: 10
sampled_critics: 2
average_critics: true
updates_per_train: 20
policy_delay: 20
lr: 3e-4

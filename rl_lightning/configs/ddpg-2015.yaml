# The settings of Lillicrap et al. 2015 for low-dimensional observations.
algo: ddpg
gamma: 0.99
tau: 0.001
lr: 1e-4
critic_lr: 1e-3
critic_weight_decay: 1e-2
hidden_sizes: [400, 300]
action_layer: 2
final_init: 3e-3
batch_norm: true
batch_norm_after_action: false
normalize_obs: false   # batch norm on the input does that job
batch_size: 64
buffer_size: 1e6
warmup_steps: 64       # the paper has no warm-up; this fills one batch
noise: ou
noise_std: 0.2
ou_theta: 0.15

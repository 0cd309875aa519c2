# DDPG from rendered frames alone, at a size that suits a CPU.
algo: ddpg
env: rl_lightning/PointMass-v0
steps: 5_000
eval_every: 1_000
from_pixels: true
pixel_size: 32
frame_stack: 3
action_repeat: 3
hidden_sizes: [200, 200]
batch_size: 32
buffer_size: 100_000
gamma: 0.9
lr: 1e-4
critic_lr: 1e-3
tau: 0.01
final_init: 3e-4
noise_std: 0.3

# The soonest to a good policy on one CPU core, for any continuous task: a small CrossQ that spends
# more steps of the env and fewer updates. experiments/recipe has the search.
algo: crossq
steps: 300_000
hidden_sizes: [128, 128]
critic_hidden_sizes: [128, 128]
batch_size: 128
num_envs: 4
train_every: 3
policy_delay: 3
warmup_steps: 5_000
lr: 1e-3
temperature: 0.2
eval_every: 10_000
eval_episodes: 5

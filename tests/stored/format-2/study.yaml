base: {algo: q-learning, steps: 100}
variants:
  short: {steps: 50}
  long: {}
seeds: 1
score: {metric: updates, last: 0.5}
normalize: [short, long]
plot: [[eval/return, eval/length]]

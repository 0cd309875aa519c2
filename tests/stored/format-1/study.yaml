base: {algo: q-learning, steps: 100}
variants:
  plain: {}
  double: {double: true}
seeds: 1

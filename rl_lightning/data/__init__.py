"""Experience, which flows one way: env -> collector -> buffer -> IterableDataset -> batches."""

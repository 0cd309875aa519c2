"""A run folder, and the Trainer that fills it."""

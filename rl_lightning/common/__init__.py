"""What every layer may use: errors, files, names, seeds and processes."""

"""A base, a base per family, then one file per algorithm. The plumbing is in `parts/`."""

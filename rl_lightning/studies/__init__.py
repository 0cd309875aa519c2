"""Studies: variants, crossed with a grid and seeds, run together and compared."""

"""Running one copy of an update either eagerly or as a single compiled graph."""

"""Search spaces, the choice of each trial's parameters, and pruning."""

"""Lists for users, from a finished run's fitted models."""

"""A dataset in memory: its rows, their order, its features and its filters."""

"""What every model is asked: tasks, splits, cases and candidates."""

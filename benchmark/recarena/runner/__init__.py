"""A run from end to end: from a suite to its records and board."""

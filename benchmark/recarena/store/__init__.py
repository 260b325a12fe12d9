"""A results folder: its records, its cache, and the fingerprints that name their files."""

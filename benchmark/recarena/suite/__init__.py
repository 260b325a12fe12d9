"""The suite file, its schema, and the plan of a board's rows."""

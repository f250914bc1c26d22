"""Survey the parts of a table, plan one coding for them all, and encode each."""

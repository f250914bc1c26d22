"""Information between variables of one or more columns."""

"""Files, column types, groups, cell notation and hierarchies."""

"""Related tables in the run: their plans, their sources, and the step that releases them."""

# One system exported all the tables, so these keys of [input], on how values are spelled, hold
# for each.
SHARED_INPUT = {"decimal", "day_first", "latest_year", "mixed", "case"}

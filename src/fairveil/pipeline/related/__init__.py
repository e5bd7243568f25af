"""Related tables in the run: their plans, their sources, and the step that releases them."""

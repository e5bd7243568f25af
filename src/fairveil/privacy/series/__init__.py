"""Several releases about the same people, and what they tell together."""

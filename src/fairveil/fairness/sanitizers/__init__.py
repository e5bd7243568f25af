"""Methods that change cells, so that the other columns no longer give the group away."""

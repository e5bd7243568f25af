"""The line from a typed table to a released one, in memory."""

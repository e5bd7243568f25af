"""Mondrian, reweighing and verification for a table that fits no one worker."""

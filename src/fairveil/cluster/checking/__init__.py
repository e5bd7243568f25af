"""Verifies every row of a folder of parts. Rows that look alike meet on one worker."""

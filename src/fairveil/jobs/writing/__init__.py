"""Output folders, which appear whole or not at all."""

"""The parts of a release: its tables, their description, and the folder."""

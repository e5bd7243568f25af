"""De-identification methods."""

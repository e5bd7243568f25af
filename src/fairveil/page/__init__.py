"""The page that `fairveil app` serves. It edits a plan and calls the library."""

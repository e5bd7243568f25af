"""One module per command. Each composes the layers below and returns a result."""

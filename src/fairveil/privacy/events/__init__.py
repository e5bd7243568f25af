"""Tables of events: hiding whose they are, and counting whether that was done."""

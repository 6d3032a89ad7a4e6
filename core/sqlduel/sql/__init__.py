"""Reading, checking and rewriting SQL text."""

"""Ray queries and pictures."""

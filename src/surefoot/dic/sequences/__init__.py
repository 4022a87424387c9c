"""A whole test: running it, keeping its frames, and reading them back."""

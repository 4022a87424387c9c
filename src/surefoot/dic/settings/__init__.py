"""The settings of a test, and their TOML file."""

"""All upright features of a window, and their values."""

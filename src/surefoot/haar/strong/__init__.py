"""Every Haar-like feature whose contrast passes a threshold."""

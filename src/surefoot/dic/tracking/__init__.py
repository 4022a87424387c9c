"""Following points from frame to frame."""

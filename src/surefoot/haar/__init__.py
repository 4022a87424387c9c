"""Haar-like features, and cascades of them: find, train and detect."""

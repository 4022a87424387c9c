"""Choosing radius, step and window from the speckle. It runs on the CPU, so that no device changes the advice."""

from surefoot.dic.suggestions.advice import Suggestion, suggest

__all__ = ["Suggestion", "suggest"]

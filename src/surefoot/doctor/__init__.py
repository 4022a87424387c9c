"""Checks that this machine can run surefoot."""

from surefoot.doctor.machine import Finding, examine

__all__ = ["Finding", "examine"]

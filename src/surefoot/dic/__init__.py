"""Digital image correlation: how a speckled specimen moved and deformed between two pictures."""

from surefoot.dic.field import Field, Strain
from surefoot.dic.status import Status

__all__ = ["Field", "Status", "Strain"]

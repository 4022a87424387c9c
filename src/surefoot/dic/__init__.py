"""Digital image correlation: how a speckled specimen moved and deformed between two pictures."""

from surefoot.dic.correlation import correlate
from surefoot.dic.field import Field, Strain
from surefoot.dic.files import load
from surefoot.dic.status import Status
from surefoot.dic.strains import strain

__all__ = ["Field", "Status", "Strain", "correlate", "load", "strain"]

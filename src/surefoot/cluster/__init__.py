"""The jobs on several processes or machines, by Dask."""

from surefoot.cluster.connection import connect
from surefoot.cluster.mapping import map

__all__ = ["connect", "map"]

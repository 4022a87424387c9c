"""Libraries that only an extra installs."""

from importlib import import_module
from typing import Any

from surefoot.runtime.errors import Error


def cluster(module: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        cure = 'install the cluster extra, as by pip install ".[cluster]" in surefoot\'s folder'
        raise Error(f"this needs {error.name}: {cure}") from error

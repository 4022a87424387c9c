"""Three small jobs, written as real ones are: one for each kind of pass that the runtime offers."""

from tests.runtime.toys.bright import find_bright
from tests.runtime.toys.running import running_sum
from tests.runtime.toys.window import window_sum

__all__ = ["find_bright", "running_sum", "window_sum"]

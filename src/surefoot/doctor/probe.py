"""The CPU's test kernel. Importing it imports Numba, which may itself be what is broken."""

from surefoot.runtime import jit


@jit.kernel
def sum_squares(count: int) -> int:
    total = 0
    for number in range(count):
        total += number * number
    return total

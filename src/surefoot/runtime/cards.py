"""The machine's NVIDIA cards as the driver reports them, without CUDA, and the extra that suits them.

``python -m surefoot.runtime.cards`` prints that extra, or nothing.
"""

from dataclasses import dataclass

OLDEST_CARD = {"cuda12": (5, 0), "cuda13": (7, 5)}  # the compute capability that each NVRTC reaches down to


@dataclass(frozen=True)
class Card:
    model: str
    capability: tuple[int, int]
    total_bytes: int
    driver: str
    driver_cuda: int  # the newest major version of CUDA that the driver runs


def installed() -> list[Card]:
    import pynvml

    try:
        pynvml.nvmlInit()
        try:
            driver, cuda = pynvml.nvmlSystemGetDriverVersion(), pynvml.nvmlSystemGetCudaDriverVersion() // 1000
            return [
                Card(
                    pynvml.nvmlDeviceGetName(handle),
                    tuple(pynvml.nvmlDeviceGetCudaComputeCapability(handle)),
                    pynvml.nvmlDeviceGetMemoryInfo(handle).total,
                    driver,
                    cuda,
                )
                for handle in map(pynvml.nvmlDeviceGetHandleByIndex, range(pynvml.nvmlDeviceGetCount()))
            ]
        finally:
            pynvml.nvmlShutdown()
    except pynvml.NVMLError:
        return []


def suitable_extra(cards: list[Card]) -> str | None:
    """The card chooses first, then the driver: a GTX 1080 needs CUDA 12 even under a driver that runs 13."""
    usable = [card for card in cards if card.capability >= OLDEST_CARD["cuda12"] and card.driver_cuda >= 12]
    if not usable:
        return None
    modern = all(card.capability >= OLDEST_CARD["cuda13"] and card.driver_cuda >= 13 for card in usable)
    return "cuda13" if modern else "cuda12"


def cure(cards: list[Card]) -> str:
    """What to do when CUDA does not work on these cards."""
    if not cards:
        return "no NVIDIA card with a working driver was found"
    if all(card.capability < OLDEST_CARD["cuda12"] for card in cards):
        return f"the {cards[0].model} is too old for CUDA 12, so only the CPU will serve"
    if not (extra := suitable_extra(cards)):
        return f"update the NVIDIA driver from {cards[0].driver} to 525 or later"
    return f'remove any other CuPy, and in surefoot\'s folder run: pip install --upgrade ".[{extra}]"'


if __name__ == "__main__":
    print(suitable_extra(installed()) or "")

import pytest

from surefoot.runtime import cards

KEPLER, MAXWELL, PASCAL, TURING, BLACKWELL = (3, 5), (5, 2), (6, 1), (7, 5), (12, 0)


def machine(driver_cuda, *capabilities):
    return [cards.Card("GeForce", capability, 2**31, "470.1", driver_cuda) for capability in capabilities]


@pytest.mark.parametrize(
    ("installed", "extra", "cure"),
    [
        ([], None, "no NVIDIA card"),
        (machine(11, KEPLER), None, "too old"),
        (machine(11, TURING), None, "update the NVIDIA driver from 470.1"),
        (machine(12, MAXWELL), "cuda12", "[cuda12]"),
        (machine(13, PASCAL), "cuda12", "[cuda12]"),
        (machine(12, BLACKWELL), "cuda12", "[cuda12]"),
        (machine(13, TURING), "cuda13", "[cuda13]"),
        (machine(13, PASCAL, BLACKWELL), "cuda12", "[cuda12]"),
        (machine(13, KEPLER, TURING), "cuda13", "[cuda13]"),
    ],
)
def test_the_card_chooses_first_then_the_driver(installed, extra, cure):
    assert cards.suitable_extra(installed) == extra
    assert cure in cards.cure(installed)

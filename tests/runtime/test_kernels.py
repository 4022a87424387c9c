import numpy as np
import pytest

from surefoot.runtime.kernels import Kernel


def test_headers_are_inlined_once_and_lines_keep_their_numbers(tmp_path):
    (file := tmp_path / "twice.cu").write_text('#include "runtime/view.cuh"\n#include "runtime/view.cuh"\nthird\n')
    source = Kernel(file, "twice").source
    assert source.count("struct View") == 1
    assert source.endswith('#line 3 "twice.cu"\nthird\n')


def test_constants_keep_their_kind(tmp_path):
    (file := tmp_path / "empty.cu").touch()
    lines = Kernel(file, "empty", constants={"A": 3, "B": np.int64(4), "C": 0.5}).source.splitlines()
    assert [line.partition("constexpr ")[2] for line in lines[:3]] == ["int A = 3;", "int B = 4;", "float C = 0.5;"]


def test_only_declared_variants_launch(tmp_path):
    kernel = Kernel(tmp_path / "any.cu", "refine", ("1, 2",))
    assert kernel.expression("1, 2") == "refine<1, 2>"
    with pytest.raises(LookupError, match="refine<3>"):
        kernel.expression("3")

"""Prints how often a second some of dpnp's operations run, each after checking it against NumPy.

dpnp is NumPy's interface on SYCL. None of these operations goes to oneMKL, which would run outside OpenCL on a CPU.
"""

import importlib
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from libraries import rate

SIDE = 1024
# Each takes NumPy or dpnp, two square matrices of floats and one of integers.
OPERATIONS: dict[str, Callable[[Any, Any, Any, Any], Any]] = {
    "add": lambda xp, a, b, n: a + b,
    "integer_divide": lambda xp, a, b, n: n // 7,
    "logaddexp": lambda xp, a, b, n: xp.logaddexp(a, b),
    "where": lambda xp, a, b, n: xp.where(a < b, a, b),
    "strided_multiply": lambda xp, a, b, n: a[:, ::2] * b[::2].T,
    "sum": lambda xp, a, b, n: xp.sum(n),
    "sum_columns": lambda xp, a, b, n: xp.sum(a, axis=0),
    "argmax_rows": lambda xp, a, b, n: xp.argmax(a, axis=1),
    "cumsum": lambda xp, a, b, n: xp.cumsum(n.ravel()),
    "sort": lambda xp, a, b, n: xp.sort(a[:128].ravel()),
    "take": lambda xp, a, b, n: xp.take(a.ravel(), n.ravel()),
    "integer_matmul": lambda xp, a, b, n: (n[:256, :256] % 9) @ (n[:256, 256:512] % 9),
}


def main(names: list[str]) -> None:
    dpnp = importlib.import_module("dpnp")
    random = np.random.default_rng(1)
    inputs = [*random.random((2, SIDE, SIDE), np.float32), random.integers(0, SIDE * SIDE, (SIDE, SIDE), np.int32)]
    arrays = [dpnp.asarray(array) for array in inputs]
    for name in names:
        operation = OPERATIONS[name]
        np.testing.assert_allclose(dpnp.asnumpy(operation(dpnp, *arrays)), operation(np, *inputs), rtol=1e-4)
        print(rate(partial(operation, dpnp, *arrays), arrays[0].sycl_queue.wait), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])

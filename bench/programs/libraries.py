"""Prints how often a second one operation of OpenCV or CLBlast runs. `workloads.py` runs this."""

import ctypes
import importlib
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

WARM_UP_SECONDS = 0.5
TIMED_SECONDS = 0.3
BGR_TO_GREY, COMPLEX_OUTPUT = 6, 16
# The arguments of each function, where a string names an image.
OPENCV: dict[str, tuple[Any, ...]] = {
    "cvtColor": ("colour", BGR_TO_GREY),
    "GaussianBlur": ("grey", (7, 7), 1.5),
    "medianBlur": ("grey", 3),
    "dilate": ("grey", np.ones((5, 5), np.uint8)),
    "resize": ("colour", (2880, 1620)),
    "pyrDown": ("grey",),
    "equalizeHist": ("grey",),
    "integral": ("grey",),
    "exp": ("floats",),
    "dft": ("floats", None, COMPLEX_OUTPUT),
    "gemm": ("floats", "floats", 1, "floats", 1),
}
PRODUCTS: dict[str, tuple[str, Any, int]] = {
    "sgemm_256": ("CLBlastSgemm", ctypes.c_float, 256),
    "sgemm_1024": ("CLBlastSgemm", ctypes.c_float, 1024),
    "dgemm_1024": ("CLBlastDgemm", ctypes.c_double, 1024),
}


def rate(operation: Callable[[], object], finish: Callable[[], object]) -> float:
    for seconds in WARM_UP_SECONDS, TIMED_SECONDS:
        times: list[float] = []
        while len(times) < 2 or sum(times[1:]) < seconds:
            start = time.perf_counter()
            operation()
            finish()
            times.append(time.perf_counter() - start)
    return 1 / statistics.median(times)


def opencv(name: str) -> float:
    cv2: Any = importlib.import_module("cv2")
    if not cv2.ocl.useOpenCL():
        sys.exit("OpenCV found no OpenCL device")
    random = np.random.default_rng(1)
    colour = cv2.blur(random.integers(0, 256, (1080, 1920, 3), np.uint8), (5, 5))
    images = {"colour": colour, "grey": colour[:, :, 0].copy(), "floats": random.random((512, 512), np.float32)}
    arguments = [cv2.UMat(images[each]) if isinstance(each, str) else each for each in OPENCV[name]]
    return rate(lambda: getattr(cv2, name)(*arguments), cv2.ocl.finish)


def clblast(function: str, number: Any, side: int) -> float:
    import pyopencl as cl

    row_major, as_it_is = 101, 111
    gemm = ctypes.CDLL("libclblast.so.1")[function]
    context = cl.Context(cl.get_platforms()[0].get_devices(cl.device_type.CPU))
    queue = cl.CommandQueue(context)
    matrix, size = np.random.default_rng(1).random((side, side)).astype(number), ctypes.c_size_t(side)
    buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=matrix) for _ in range(3)]
    a, b, c = ((ctypes.c_void_p(buffer.int_ptr), ctypes.c_size_t(0), size) for buffer in buffers)
    arguments = (row_major, as_it_is, as_it_is, size, size, size, number(1), *a, *b, number(0), *c)
    result = rate(lambda: gemm(*arguments, ctypes.byref(ctypes.c_void_p(queue.int_ptr)), None), queue.finish)
    product = np.empty_like(matrix)
    cl.enqueue_copy(queue, product, buffers[2])
    np.testing.assert_allclose(product, matrix @ matrix, rtol=1e-3)
    return result


if __name__ == "__main__":
    print(opencv(sys.argv[1]) if sys.argv[1] in OPENCV else clblast(*PRODUCTS[sys.argv[1]]))

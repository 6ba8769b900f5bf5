"""Times cases on the one driver that the loader sees, and saves each output. `compare.py` runs this."""

import json
import statistics
import time
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl
from cases import CASES, Argument, Local

WARM_UP_SECONDS = 0.25
TIMED_SECONDS = 0.15


def bind(context: cl.Context, argument: Argument) -> Any:
    if isinstance(argument, Local):
        return cl.LocalMemory(argument.size)
    if isinstance(argument, np.ndarray):
        return cl.Buffer(context, cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR, hostbuf=argument)
    return np.int32(argument)


def measure(queue: cl.CommandQueue, program: cl.Program, name: str, folder: Path) -> float:
    case, kernel = CASES[name], cl.Kernel(program, name)
    arguments = case.arguments()
    bound = [bind(queue.context, argument) for argument in arguments]
    kernel.set_args(*bound)

    def launch_for(seconds: float) -> list[float]:
        times: list[float] = []
        while len(times) < 3 or sum(times[1:]) < seconds:
            start = time.perf_counter()
            cl.enqueue_nd_range_kernel(queue, kernel, case.items, case.group)
            queue.finish()
            times.append(time.perf_counter() - start)
        return times

    launch_for(WARM_UP_SECONDS)
    seconds = statistics.median(launch_for(TIMED_SECONDS))
    output = np.asarray(arguments[0])
    cl.enqueue_copy(queue, output, bound[0])
    np.save(folder / name, output)
    return seconds


def main(device: str, folder: str, *names: str) -> None:
    context = cl.Context(cl.get_platforms()[0].get_devices(getattr(cl.device_type, device.upper())))
    source = "".join(path.read_text() for path in sorted(Path(__file__).with_name("kernels").glob("*.cl")))
    queue, program = cl.CommandQueue(context), cl.Program(context, source).build()
    print(json.dumps({name: measure(queue, program, name, Path(folder)) for name in names}))

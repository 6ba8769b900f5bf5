"""Measures how the time to compile grows with a kernel's length, on kernels that repeat one statement."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from itertools import pairwise
from pathlib import Path

# In each statement, `@` stands for a number of its own.
STATEMENTS = {
    "arithmetic": "x = x * @.5f + y; y = y * x - @.25f;",
    "integers": "k = rotate(k, 5u) + (m ^ @u); m = (m >> 3) ^ k;",
    "math": "x = sin(x + @.0f) + exp(y); y = log(fabs(x) + 1);",
    "vectors": "v = v.yzwx * @.5f + x; x = dot(v, v);",
    "branches": "if (x > @.0f) { out[i + @] = y; x -= y; } else y += x * @.5f;",
    "loops": "for (int j = 0; j < n + @; j++) x = x * y + in[j];",
    "divergent": "while (k % (@ + 3) > m) { k = k * 5 + 1; x += y; }",
    "memory": "x += in[i + @ * n]; out[i + @ * n] = x;",
    "gathers": "k = k * 33 + @ + as_uint(in[k % 4096]);",
    "arrays": "a[(k + @) % 32] += x; x = a[(m + @) % 32] * y;",
    "barriers": "s[l] = x; barrier(CLK_LOCAL_MEM_FENCE); x += s[(l + @) % 64]; barrier(CLK_LOCAL_MEM_FENCE);",
    "atomics": "k += atomic_add((global uint *)out + (k + @) % 64, m);",
}
SURROUNDINGS = {"plain": "", "in a loop": "for (int round = 0; round < n; round++)"}
KERNEL = """kernel void long_one(global float *out, global const float *in, int n) {{
    local float s[64];
    int i = get_global_id(0), l = get_local_id(0);
    float x = in[i], y = in[i + n], a[32];
    float4 v = vload4(i, in);
    uint k = as_uint(x), m = as_uint(y);
    for (int j = 0; j < 32; j++) a[j] = j;
    {surrounding} {{
{body}
    }}
    out[i] = x + y + k + m + v.x;
}}
"""


def seconds(tool: Path, kind: str, surrounding: str, repeats: int) -> float:
    body = "\n".join(STATEMENTS[kind].replace("@", str(number)) for number in range(repeats))
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "long.cl")
        source.write_text(KERNEL.format(surrounding=surrounding, body=body))
        command = [str(tool), "build", "--local-size", "64", "--emit", "asm", "-o", f"{folder}/long.s", str(source)]
        start = time.perf_counter()
        subprocess.run(command, env={**os.environ, "FERROCL_CACHE_DIR": folder}, check=True)
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", type=Path, help="the `ferrocl` command")
    parser.add_argument("--only", nargs="+", choices=STATEMENTS, default=list(STATEMENTS), metavar="KIND")
    parser.add_argument("--repeats", nargs="+", type=int, default=[30, 300, 3000], metavar="N")
    parser.add_argument("--rounds", type=int, default=3, help="the median counts")
    options = parser.parse_args()
    print(f"{'seconds':22}", *(f"{repeats:7}" for repeats in options.repeats), " growth")
    for kind in options.only:
        for place, surrounding in SURROUNDINGS.items():
            rounds = [
                [seconds(options.tool, kind, surrounding, repeats) for repeats in options.repeats]
                for _ in range(options.rounds)
            ]
            # The best round would favour short builds, which can fit into a moment when the machine is quiet.
            times = [statistics.median(each) for each in zip(*rounds, strict=True)]
            factors = (f"{after / before:6.1f}" for before, after in pairwise(times))
            print(f"{kind:12}{place:10}", *(f"{each:7.2f}" for each in times), *factors, flush=True)


if __name__ == "__main__":
    main()

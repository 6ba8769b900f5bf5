"""The sizes and the inputs of the benchmark's kernels. The first argument of each is its output."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Local:
    size: int


Argument = Array | Local | int


@dataclass(frozen=True)
class Case:
    items: tuple[int, ...]
    group: tuple[int, ...] | None
    arguments: Callable[[], list[Argument]]


def floats(count: int, dtype: DTypeLike = np.float32) -> Array:
    return np.random.default_rng(count).random(count).astype(dtype)


def integers(count: int, limit: int = 1 << 30, dtype: DTypeLike = np.int32) -> Array:
    return np.random.default_rng(count + limit).integers(limit, size=count).astype(dtype)


def octets(count: int) -> Array:
    return integers(count, 256, np.uint8)


def zeros(count: int, dtype: DTypeLike = np.float32) -> Array:
    return np.zeros(count, dtype)


def sparse_matrix(rows: int) -> list[Argument]:
    starts = np.concatenate(([0], np.cumsum(integers(rows, 32)))).astype(np.int32)
    return [zeros(rows), starts, integers(starts[-1], rows), floats(starts[-1]), floats(rows), rows]


W, H, M = 1920, 1080, 1 << 20
PIXELS, SCREEN, SQUARE = W * H, (W, 1088), (16, 16)

CASES = {
    "gemv": Case((3072,), (64,), lambda: [zeros(3000), floats(6_000_000), floats(2000), 3000, 2000]),
    "gemv_transposed": Case((2048,), (64,), lambda: [zeros(2000), floats(6_000_000), floats(3000), 3000, 2000]),
    "gram": Case((400, 400), SQUARE, lambda: [zeros(160_000, float), floats(120_000, float), 400, 300]),
    "dot_product": Case((16384,), (256,), lambda: [zeros(64), floats(8_000_000), floats(8_000_001), 8_000_000]),
    "transpose_directly": Case(SCREEN, SQUARE, lambda: [zeros(PIXELS), floats(PIXELS), W, H]),
    "sparse_product": Case((200_192,), (256,), lambda: sparse_matrix(200_000)),
    "shortest_paths": Case((1536, 1536), SQUARE, lambda: [zeros(1536**2, np.int32), integers(1536**2), 1536, 7]),
    "sobel": Case(SCREEN, SQUARE, lambda: [zeros(PIXELS, np.uint8), octets(PIXELS), W, H]),
    "median": Case(SCREEN, SQUARE, lambda: [zeros(PIXELS), floats(PIXELS), W, H]),
    "grey": Case((4 * M,), (256,), lambda: [zeros(4 * M, np.uint8), octets(12 * M), 4 * M]),
    "bilateral": Case((640, 480), SQUARE, lambda: [zeros(307_200), floats(307_200), 640, 480, 3]),
    "dct": Case((W, H), (8, 8), lambda: [zeros(PIXELS), floats(PIXELS), floats(64), W]),
    "blur_tiled": Case(SCREEN, SQUARE, lambda: [zeros(W * 1088), floats(PIXELS), W, H]),
    "softmax": Case((2048 * 128,), (128,), lambda: [zeros(2_048_000), floats(2_048_000), 1000]),
    "normalize_rows": Case((4096,), (64,), lambda: [zeros(4096 * 768), floats(4096 * 768), 4096, 768]),
    "convolve_layer": Case((100_352,), (256,), lambda: [zeros(100_352), floats(100_352), floats(9216), 56, 32, 32]),
    "max_pool": Case((1024, 1024), None, lambda: [zeros(M), floats(4 * M), 1024]),
    "lattice_boltzmann": Case((800, 400), (32, 4), lambda: [zeros(2_880_000), floats(2_880_000), 800, 400]),
    "neighbour_forces": Case(
        (32768,), (128,), lambda: [zeros(131_072), floats(131_072), integers(2 * M, 32768), 64, 32768]
    ),
    "move_particles": Case((M // 2,), (256,), lambda: [zeros(3_500_000), floats(3_500_000), 500_000]),
    "life": Case((2000, 2000), SQUARE, lambda: [zeros(4_000_000, np.uint8), octets(4_000_000), 2000, 2000]),
    "asian_option": Case((32768,), (64,), lambda: [zeros(32768), 64]),
    "binomial_option": Case((512 * 255,), (255,), lambda: [zeros(512), floats(512), Local(1024), 254]),
    "binary_search": Case(
        (M // 4,), (256,), lambda: [zeros(M // 4, np.int32), np.sort(integers(M)), integers(M // 4), M]
    ),
    "checksum": Case((16384,), (64,), lambda: [zeros(16384, np.uint32), octets(8 * M), integers(256), 512]),
    "chacha": Case((M // 8,), (256,), lambda: [zeros(2 * M, np.uint32), integers(16)]),
    "find_text": Case((8 * M,), (256,), lambda: [zeros(1, np.int32), octets(8 * M), octets(8), 8 * M, 8]),
    "edit_distance": Case((32768,), (64,), lambda: [zeros(32768, np.int32), octets(32768 * 24), octets(24), 24]),
    "tree_scan": Case((M,), (256,), lambda: [zeros(2 * M, np.int32), integers(2 * M, 100), Local(2048)]),
    "collatz": Case((M // 4,), (256,), lambda: [zeros(M // 4, np.int32)]),
    "sum_chunks": Case((2048,), (64,), lambda: [zeros(2048, np.int32), integers(8 * M), 4096]),
    "scale_chunks": Case((256,), (32,), lambda: [zeros(2_000_000), floats(2_000_000), 2_000_000]),
    "brighten": Case((M // 4,), (256,), lambda: [zeros(4 * M, np.uint8), octets(4 * M)]),
    "polynomial": Case((M // 4,), (256,), lambda: [zeros(2 * M), floats(2 * M)]),
    "mark_bits": Case((M // 2,), (256,), lambda: [zeros(M, np.uint32), integers(M // 2, 32 * M)]),
    "permute": Case((M,), (256,), lambda: [zeros(M, np.int32), integers(M), M]),
    "walk_tree": Case((16384,), (64,), lambda: [zeros(16384, np.int32), floats(65536), floats(16384), 65536]),
    "insertion_sort": Case((16384,), (64,), lambda: [zeros(16384 * 40, np.int32), integers(16384 * 40), 40]),
    "table_cipher": Case((M // 8,), (256,), lambda: [zeros(M // 2, np.uint32), integers(M // 2), integers(1024)]),
    "power_modulo": Case((M // 8,), (256,), lambda: [zeros(M // 8, np.uint32), integers(M // 8), 998_244_353]),
    "sparse_by_teams": Case((800_000,), (128,), lambda: sparse_matrix(100_000)),
    "align_blocks": Case((65536,), (16,), lambda: [zeros(M, np.int32), integers(M, 9)]),
    "interpret": Case((16384,), (64,), lambda: [zeros(16384, np.uint32), octets(1_638_400), 100]),
    "merge_runs": Case((4096,), (64,), lambda: [zeros(M, np.int32), np.sort(integers(M).reshape(-1, 128)), 128]),
    "bitonic_groups": Case((M // 4,), (256,), lambda: [zeros(M // 2, np.int32), integers(M // 2)]),
    "add_by_groups": Case((M,), (4,), lambda: [zeros(M), floats(M + 1)]),
}

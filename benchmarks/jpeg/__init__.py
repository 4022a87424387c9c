"""JPEG at 4:2:0, in three parts: encoding, the encoder's working memory, and decoding."""

from argparse import Namespace
from collections.abc import Iterator

from benchmarks.isolation import Isolated
from benchmarks.jpeg import host, pictures
from benchmarks.table import Row


def rows(options: Namespace) -> Iterator[Row]:
    print(f"jpeg: the pictures are tiled from {pictures.source().name}")
    parts = options.part or ("encode", "memory", "decode")
    if "cuda" in options.devices:
        from benchmarks.jpeg import resident  # It needs CuPy.

        with Isolated() as apart:
            if "encode" in parts:
                yield from resident.encode_rows(options, apart)
            if "decode" in parts:
                yield from resident.decode_rows(options, apart)
        if "memory" in parts:
            yield from resident.memory_rows(options)
    yield from host.rows(options, parts)

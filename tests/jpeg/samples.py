"""JPEG files of every layout, to decode and to damage; and the pixels that they should give."""

import io
import itertools
import math
import struct
from collections import Counter

import imagecodecs
import numpy as np
from PIL import Image
from scipy.fft import dctn

from surefoot.jpeg import tables
from tests.jpeg.oracles import scene

SOF0, SOF1, DHT, SOS, DQT, DRI, APP0, APP1, APP2, APP14, COM = bytes.fromhex("c0 c1 c4 da db dd e0 e1 e2 ee fe")
SOI, EOI = b"\xff\xd8", b"\xff\xd9"
ZIGZAG = sorted(range(64), key=lambda at: (at // 8 + at % 8, at // 8 if (at // 8 + at % 8) % 2 else at % 8))


def segment(marker, body):
    return struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body


def jfif(version=1, unit=0, density=(1, 1)):
    return segment(APP0, b"JFIF\0" + struct.pack(">BBBHHBB", version, 1, unit, *density, 0, 0))


def adobe(transform):
    return segment(APP14, b"Adobe\0\x64\0\0\0\0" + bytes([transform]))


def tiff(orientation, order=">"):
    entries = struct.pack(order + "HHHIIHHIHHI", 2, 0x100, 4, 1, 99, 0x112, 3, 1, orientation, 0, 0)
    return {">": b"MM\0*", "<": b"II*\0"}[order] + struct.pack(order + "I", 8) + entries


def with_segments(data, *segments):
    return data[:2] + b"".join(segments) + data[2:]


def oriented(data, orientation):
    return with_segments(data, segment(APP1, b"Exif\0\0" + tiff(orientation)))


def find(data, marker):
    """The offset of the first such marker, in a file whose metadata holds none."""
    return data.index(bytes([0xFF, marker]))


def patched(data, marker, offset, values):
    """With other bytes at an offset in the body of a segment."""
    at = find(data, marker) + 4 + offset
    return data[:at] + bytes(values) + data[at + len(values) :]


def without(data, marker):
    while bytes([0xFF, marker]) in data:
        at = find(data, marker)
        data = data[:at] + data[at + 2 + int.from_bytes(data[at + 2 : at + 4]) :]
    return data


def first_scan(data):
    """Where the entropy-coded data begins."""
    at = find(data, SOS)
    return at + 2 + int.from_bytes(data[at + 2 : at + 4])


def pillow(height, width, mode="RGB", **options):
    file = io.BytesIO()
    Image.fromarray(scene(height, width, 3)).convert(mode).save(file, "JPEG", **options)
    return file.getvalue()


def lossless(pixels, bits):
    return bytes(imagecodecs.jpeg8_encode(pixels, lossless=True, bitspersample=bits))


def write(height, width, sampling="22 11 11", *, bits=8, scans=None, restart=0, optimize=False, notes=b"", ids=None):
    """A sequential file, of layouts that no library writes. `scans` lists the components of each scan."""
    factors = [(int(across), int(down)) for across, down in sampling.split()]
    ids = ids or range(1, len(factors) + 1)
    widest, tallest = map(max, zip(*factors, strict=True))
    mcus = math.ceil(height / 8 / tallest), math.ceil(width / 8 / widest)
    steps = [np.array(list(table)) * (1 if bits == 8 else 5) for table in tables.quantisation(80)]
    blocks = [
        _coefficients(mcus[0] * down, mcus[1] * across, bits, steps[index > 0], index)
        for index, (across, down) in enumerate(factors)
    ]
    file = SOI + notes
    for slot, table in enumerate(steps):
        file += segment(DQT, bytes([slot + 16 * (bits > 8)]) + table.astype(">u2" if bits > 8 else "u1").tobytes())
    listed = b"".join(bytes([ids[at], 16 * across + down, at > 0]) for at, (across, down) in enumerate(factors))
    file += segment(SOF0 if bits == 8 else SOF1, struct.pack(">BHHB", bits, height, width, len(factors)) + listed)
    file += segment(DRI, struct.pack(">H", restart)) if restart else b""
    for members in scans or [range(len(factors))]:
        if len(members) == 1:
            (across, down), shares = factors[members[0]], {members[0]: (1, 1)}
            grid = math.ceil(height * down / tallest / 8), math.ceil(width * across / widest / 8)
        else:
            grid, shares = mcus, {index: factors[index] for index in members}
        order = list(np.ndindex(grid))
        size = restart or len(order)
        intervals = [list(_symbols(blocks, shares, order[at : at + size])) for at in range(0, len(order), size)]
        huffman = _huffman(intervals, optimize or bits > 8)
        for (is_ac, slot), table in huffman.items():
            file += segment(DHT, bytes([16 * is_ac + slot]) + table.counts + table.symbols)
        listed = b"".join(bytes([ids[index], 17 * (index > 0)]) for index in members)
        file += segment(SOS, bytes([len(members)]) + listed + bytes([0, 63, 0])) + _entropy(intervals, huffman)
    return file + EOI


def _coefficients(rows, columns, bits, steps, seed):
    samples = (scene(8 * rows, 8 * columns, seed=seed) - 128.0) * 2 ** (bits - 8)
    spectra = dctn(samples.reshape(rows, 8, columns, 8).swapaxes(1, 2), axes=(2, 3), norm="ortho")
    return np.rint(spectra.reshape(rows, columns, 64)[..., ZIGZAG] / steps).astype(int).tolist()


def _symbols(blocks, shares, mcus):
    """The table, the symbol and the value of each code."""
    previous = Counter()
    for (row, column), (index, (across, down)) in itertools.product(mcus, shares.items()):
        for y, x in itertools.product(range(down), range(across)):
            block, slot = blocks[index][row * down + y][column * across + x], int(index > 0)
            difference, previous[index], run = block[0] - previous[index], block[0], 0
            yield (0, slot), difference.bit_length(), difference
            for value in block[1:]:
                if value:
                    yield from [((1, slot), 0xF0, 0)] * (run // 16)
                    yield (1, slot), run % 16 * 16 + value.bit_length(), value
                run = 0 if value else run + 1
            if run:
                yield (1, slot), 0, 0


def _huffman(intervals, optimize):
    counts = Counter((table, symbol) for symbols in intervals for table, symbol, _ in symbols)
    used = sorted({table for table, _ in counts})
    if optimize:
        return {table: tables.optimal([counts[table, symbol] for symbol in range(256)]) for table in used}
    return {(is_ac, slot): tables.STANDARD[is_ac][slot] for is_ac, slot in used}


def _entropy(intervals, huffman):
    codes = {
        (key, symbol): f"{code:0{length}b}"
        for key, table in huffman.items()
        for symbol, code, length in tables.codes(table)
    }
    data = b""
    for number, symbols in enumerate(intervals):
        text = "".join(
            codes[table, symbol] + (f"{(value - (value < 0)) % 2 ** (symbol % 16):0{symbol % 16}b}" if value else "")
            for table, symbol, value in symbols
        )
        text += "1" * (-len(text) % 8)
        data += bytes([0xFF, 0xD0 + (number - 1) % 8]) if number else b""
        data += int(text, 2).to_bytes(len(text) // 8).replace(b"\xff", b"\xff\0")
    return data


def expected(data, mode=None, *, bits=8, stored="ycbcr"):
    """libjpeg-turbo's pixels as stored, with the conversions that the manual states."""
    if mode == "ycbcr" or (mode == "grey" and stored == "ycbcr"):
        pixels = imagecodecs.jpeg8_decode(data, outcolorspace="YCBCR").astype(int)
        pixels = pixels if mode == "ycbcr" else pixels[..., 0]
    else:
        pixels = imagecodecs.jpeg8_decode(data).astype(int)
    white = 2**bits - 1
    if pixels.shape[2:] == (4,):
        pixels = (pixels[..., :3] * pixels[..., 3:] + white // 2) // white
    if mode == "grey" and pixels.ndim == 3:
        pixels = (pixels @ [19595, 38470, 7471] + 32768) >> 16
    if mode == "rgb" and pixels.ndim == 2:
        pixels = np.dstack([pixels] * 3)
    if mode:
        pixels = (pixels * 255 + white // 2) // white
    return pixels.astype(np.uint8 if mode or bits <= 8 else np.uint16)


def assert_same(actual, wanted, what=""):
    assert actual.flags.c_contiguous
    np.testing.assert_array_equal(actual, wanted, err_msg=str(what), strict=True)


def mutations(data, count, seed, *, start=2, stop=None):
    """Copies with bytes changed, lost, added or repeated between two offsets."""
    rng = np.random.default_rng(seed)
    for _ in range(count):
        at, size = int(rng.integers(start, stop or len(data))), int(rng.choice([1, 1, 2, 5, 30]))
        before, after = data[:at], data[at:]
        yield [
            before + bytes([after[0] ^ 1 << rng.integers(8)]) + after[1:],
            before + bytes([rng.choice([0, 1, 2, 4, 17, 34, 255])]) + after[1:],
            before + rng.bytes(size) + after[size:],
            before + after[size:],
            before + rng.bytes(size) + after,
            before + after[:size] + after,
            before + bytes([0xFF, rng.choice([1, 0xC0, 0xC4, 0xD0, 0xD3, 0xD8, 0xD9, 0xDA, 0xE0, 0xFF])]) + after,
        ][rng.integers(7)]

#!/usr/bin/env python3
"""Usage: fine_tune.py FINE_TUNE PREDICT  Fine-tunes a small network on three colours, and runs what comes out."""

import json
import pathlib
import random
import re
import struct
import subprocess
import sys
import tempfile
import zlib


def run(*command):
    return subprocess.run([*command, "--device", "cpu"], check=True, stdout=subprocess.PIPE, text=True).stdout


def field(tag, value):
    def varint(number):
        return bytes([number % 128 + 128]) + varint(number // 128) if number > 127 else bytes([number])

    return (
        varint(tag * 8) + varint(value)
        if isinstance(value, int)
        else varint(tag * 8 + 2) + varint(len(value)) + value
    )


def classifier():
    """Conv, Relu, GlobalAveragePool, Flatten and MatMul, with random weights."""

    def weight(name, *shape):
        count = shape[0] * shape[1] * (shape[2] ** 2 if shape[2:] else 1)
        values = struct.pack(f"{count}f", *(random.gauss(0, 0.3) for _ in range(count)))
        return field(
            5, b"".join(field(1, size) for size in shape) + field(2, 1) + field(8, name) + field(9, values)
        )

    graph = (
        field(11, field(1, b"0"))
        + field(12, field(1, b"5"))
        + weight(b"w", 8, 3, 3, 3)
        + weight(b"head", 8, 10)
    )
    for i, (op, *more) in enumerate(
        [(b"Conv", b"w"), (b"Relu",), (b"GlobalAveragePool",), (b"Flatten",), (b"MatMul", b"head")]
    ):
        graph += field(
            1,
            b"".join(field(1, name) for name in [b"%d" % i, *more])
            + field(2, b"%d" % (i + 1))
            + field(4, op),
        )
    return field(1, 8) + field(7, graph) + field(8, field(2, 17))


def png(colour, width, height):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    rows = b"".join(b"\0" + bytes(c + random.randrange(60) for c in colour * width) for _ in range(height))
    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", header)
        + chunk(b"IDAT", zlib.compress(rows))
        + chunk(b"IEND", b"")
    )


fine_tune, predict = sys.argv[1:]
random.seed(0)
with tempfile.TemporaryDirectory() as name:
    folder = pathlib.Path(name)
    (folder / "model.onnx").write_bytes(classifier())
    for label, colour in {"blue": [0, 0, 190], "green": [0, 190, 0], "red": [190, 0, 0]}.items():
        (folder / "images" / label).mkdir(parents=True)
        for i in range(20):
            (folder / "images" / label / f"{i}.png").write_bytes(png(colour, 10 + i, 30 - i))
    header = json.dumps(
        {"images": {"dtype": "F32", "shape": [2, 3, 14, 14], "data_offsets": [0, 4704]}}
    ).encode()
    (folder / "in.safetensors").write_bytes(struct.pack("<Q", len(header)) + header + bytes(4704))
    for more in [], ["--all", "--epochs", "30"]:
        flags = ["--size", "14", "--batch-size", "4", "--save", folder / "tuned.onnx", *more]
        printed = run(fine_tune, folder / "model.onnx", folder / "images", *flags)
        assert float(re.search(r"held-out accuracy (\S+)", printed)[1]) == 1, printed
        files = ["--input", folder / "in.safetensors", "--output", folder / "out.safetensors"]
        assert "0: logits, float32 [2, 3]" in run(
            predict, folder / "tuned.onnx", *files, "--gradients", folder / "g.npz"
        )

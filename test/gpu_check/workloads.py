"""What is timed, under the names of reel-bench, and the least work that each takes."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Work:
    """Floating-point operations in products, and bytes that must be read or written."""

    flops: float = 0
    bytes: float = 0


def kernels(software: bool) -> dict[str, list[str]]:
    """By family. A software driver gets smaller ones."""
    side, batch, tokens = (512, 2, 256) if software else (4096, 32, 2048)
    return {
        "products": [
            *(f"matmul:{side},{side},{side}:{form}" for form in ["0,0", "0,1", "1,0"]),
            f"matmul:{side // 4},{side // 4},{side // 4}:0,1",
            f"matmul:{side // 8},768,{50257 if not software else 5027}:0,1",
            f"matmul:1,{side},{4 * side}:0,1",
        ],
        "convolutions": [
            f"conv:{batch},56,64,64:3,1",
            f"conv:{batch},7,512,512:3,1",
            f"conv:{batch},224,3,64:7,2",
            f"conv:{batch},28,128,512:1,1",
        ],
        "reductions": [
            *(f"sum:{4 * side},{side}:{axes}" for axes in ["0", "1", "0,1"]),
            f"layer_norm:{8 * side},768",
            f"softmax:{side // 8},50257",
        ],
        "attention": [
            f"attention:{batch},{tokens},{tokens},64:0",
            f"attention:{batch},{tokens},{tokens},64:1",
            f"attention:12,1,{4 * tokens},64:0",
        ],
    }


# The products of one step in GFLOP: each forward, and once more for each operand that has a gradient.
NETWORKS = {
    "train_resnet": 55.7,
    "train_mobilenet": 9.3,
    "train_bert": 67.9,
    "train_long": 44.3,
    "train_llama": 31.8,
    "train_unet": 15.1,
}
# Their time is that of the dispatches.
SMALL_MODELS = ["train_tiny", "train_mlp", "train_cnn"]
# Their tensors exceed the least limit on a binding.
FULL_SIZE = ["train_gpt2", "train_resnet_224"]


def work_of(name: str) -> Work:
    if ":" not in name:
        return Work(flops=NETWORKS.get(name, 0) * 1e9)
    kind, *lists = f"{name}:".split(":")[:3]
    sizes, options = ([int(word) for word in words.split(",") if word] for words in lists)
    if kind == "matmul":
        m, k, n = sizes
        return Work(2 * m * k * n, 4 * (m * k + k * n + m * n))
    if kind == "conv":  # With both gradients.
        (batch, side, inputs, outputs), (size, stride) = sizes, options
        return Work(flops=6 * batch * math.ceil(side / stride) ** 2 * size**2 * inputs * outputs)
    if kind == "attention":  # Two products forward, and five backward.
        heads, queries, keys, depth = sizes
        return Work(
            14 * heads * queries * keys * depth / (2 if options[0] else 1),
            4 * heads * depth * 6 * (queries + keys),
        )
    # Forward reads x and writes y, and backward reads two tensors and writes dx.
    return Work(bytes=4 * math.prod(sizes) * (1 if kind == "sum" else 5))

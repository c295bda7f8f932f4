"""Exports well-known networks from PyTorch, and times their inference in ONNX Runtime and in Reel by turns."""

import argparse
import json
import math
import os
import pathlib
import statistics
import subprocess
import sys
import tempfile
import timeit
import warnings

import numpy as np
import onnxruntime
import torch
import torchvision
import transformers
from safetensors.numpy import save_file

LEAST_RATIO = 1.0
LEAST_MEAN_RATIO = 1.3


class HiddenStates(torch.nn.Module):
    """The last layer's output of a model from transformers, given positional inputs."""

    def __init__(self, model, *names):
        super().__init__()
        self.model, self.names = model, names

    def forward(self, *tensors):
        return self.model(**dict(zip(self.names, tensors))).last_hidden_state


def classifier(name):
    model = torchvision.models.get_model(name)
    # Untrained running statistics would let the activations of the deeper networks vanish.
    torch.optim.swa_utils.update_bn([torch.randn(4, 3, 224, 224)], model)
    return model, [torch.randn(1, 3, 224, 224)]


def vit_small():
    sizes = transformers.ViTConfig(hidden_size=384, intermediate_size=1536, num_attention_heads=6)
    model = transformers.ViTModel(sizes, add_pooling_layer=False)
    return HiddenStates(model, "pixel_values"), [torch.randn(1, 3, 224, 224)]


def minilm():
    sizes = transformers.BertConfig(hidden_size=384, intermediate_size=1536, num_hidden_layers=6)
    model = HiddenStates(
        transformers.BertModel(sizes, add_pooling_layer=False), "input_ids", "attention_mask"
    )
    return model, [torch.randint(1000, (1, 128)), (torch.arange(128) < 120).long()[None]]


NETWORKS = {
    **{
        name: lambda name=name: classifier(name)
        for name in [
            "resnet18",
            "resnet50",
            "mobilenet_v2",
            "mobilenet_v3_large",
            "efficientnet_b0",
            "convnext_tiny",
        ]
    },
    "vit_small": vit_small,
    "minilm": minilm,
}


def export(name, path):
    """Gives the inputs by name."""
    model, inputs = NETWORKS[name]()
    names = [f"input{i}" for i in range(len(inputs))]
    dynamo = isinstance(model, HiddenStates)
    torch.onnx.export(model.eval(), tuple(inputs), path, input_names=names, dynamo=dynamo, verbose=False)
    return {key: x.numpy() for key, x in zip(names, inputs)}


def time_runtime(path, inputs, seconds):
    """The median milliseconds, and the outputs' sum of squares. Its spinning threads end with the session."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    session = onnxruntime.InferenceSession(path, options)
    squares = sum(np.sum(y.astype(float) ** 2) for y in session.run(None, inputs))
    timer = timeit.Timer(lambda: session.run(None, inputs))
    runs = max(5, round(seconds / timer.timeit(1)))
    return 1e3 * statistics.median(timer.repeat(runs, 1)), squares


def time_reel(program, path, input_file, seconds):
    line = json.loads(subprocess.check_output([program, path, input_file, "cpu", str(seconds)]))
    return line["ms"], line["check"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bench", required=True, help="the reel-bench-model program")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.5, help="for each network, side and round")
    parser.add_argument("names", nargs="*", help=f"of {', '.join(NETWORKS)}; by default all")
    args = parser.parse_args()
    if unknown := set(args.names) - set(NETWORKS):
        parser.error(f"there is no network {', '.join(unknown)}")
    warnings.simplefilter("ignore")
    torch.manual_seed(0)

    print(f"{'network':28}{'Runtime ms':>12}{'Reel ms':>12}{'ratio':>8}")
    ratios, short = [], []
    for name in args.names or NETWORKS:
        with tempfile.TemporaryDirectory() as folder:
            path, input_file = pathlib.Path(folder, "model.onnx"), pathlib.Path(folder, "input.safetensors")
            inputs = export(name, path)
            save_file(inputs, input_file)
            rounds = [
                (
                    *time_runtime(path, inputs, args.seconds),
                    *time_reel(args.bench, path, input_file, args.seconds),
                )
                for _ in range(args.rounds)
            ]
        their_ms, their_squares, our_ms, our_squares = zip(*rounds)
        ratios.append(statistics.median(theirs / ours for theirs, ours in zip(their_ms, our_ms)))
        agree = math.isclose(their_squares[0], our_squares[0], rel_tol=5e-3)
        verdict = "WRONG" if not agree else "short" if ratios[-1] < LEAST_RATIO else ""
        times = f"{statistics.median(their_ms):12.3f}{statistics.median(our_ms):12.3f}"
        print(f"{name:28}{times}{ratios[-1]:8.2f}  {verdict}", flush=True)
        short += [name] if verdict else []
    mean = statistics.geometric_mean(ratios)
    print(f"inference: geometric mean {mean:.2f} times ONNX Runtime, for a target of {LEAST_MEAN_RATIO}")
    print(f"short: {', '.join(short) or 'none'}")
    return 1 if short or mean < LEAST_MEAN_RATIO else 0


if __name__ == "__main__":
    sys.exit(main())

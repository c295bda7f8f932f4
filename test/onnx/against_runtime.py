"""Compares Reel with ONNX Runtime and PyTorch where that needs them, or models from Hugging Face. See ./dev onnx."""

import argparse
import gzip
import json
import os
import pathlib
import re
import subprocess
import sys
import tempfile

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file, save_file

FASHION = pathlib.Path("/usr/share/datasets/fashion-mnist")
random = np.random.default_rng(0)
failures = []


def run(program, *arguments, **options):
    command = [args.build / program, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def report(name, value, bound):
    print(f"{name}: {value:.3g}, of at most {bound:g}", flush=True)
    if not value <= bound:
        failures.append(name)


def error(got, want):
    """As a share of the greatest value."""
    if got.shape != want.shape:
        return np.inf
    got, want = got.astype(float), want.astype(float)
    differs = (got != want) & ~(np.isnan(got) & np.isnan(want))
    scale = np.abs(want[np.isfinite(want)]).max(initial=1e-2)
    return np.abs(got[differs] - want[differs]).max(initial=0) / scale


def in_runtime(path, inputs, optimize=True):
    options = onnxruntime.SessionOptions()
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(path, options).run(None, inputs)


def error_of_reel(path, inputs):
    save_file(inputs, work / "in.safetensors")
    files = "--input", work / "in.safetensors", "--output", work / "out.safetensors"
    run("examples/predict", path, *files, "--device", args.device)
    got = load_file(work / "out.safetensors")
    return max(error(got[str(i)], want) for i, want in enumerate(in_runtime(path, inputs)))


def compare(name, path, inputs, bound=1e-3):
    report(name, error_of_reel(path, inputs), bound)


def fashion(split, count):
    def read(kind, header):
        packed = (FASHION / f"{split}-{kind}-ubyte.gz").read_bytes()
        return np.frombuffer(gzip.decompress(packed), np.uint8, offset=header)

    return read("images-idx3", 16).reshape(-1, 28, 28)[:count], read("labels-idx1", 8)[:count]


def export_resnet():
    import timm
    import torch

    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    x, path = torch.randn(2, 3, 224, 224), work / "resnet18.onnx"
    # With its optimizer, the exporter of PyTorch 2.10 has written a file that gives other answers.
    torch.onnx.export(model, (x,), path, dynamic_shapes=({0: "batch"},), optimize=False, verbose=False)
    exported = in_runtime(path, {"x": x.numpy()})[0]
    report("the export of resnet18.a1_in1k against PyTorch", error(exported, model(x).detach().numpy()), 1e-3)
    return model, path


def exports():
    """The files that the tests of export write, against the results of the functions that they came from."""
    run("test/reel-tests", "[onnx]~[vulkan]", env=os.environ | {"REEL_KEEP_EXPORTS": str(work / "exports")})
    errors, lacking = [], 0
    for folder in sorted((work / "exports").iterdir()):
        onnx.checker.check_model(folder / "model.onnx", full_check=True)
        try:
            got = in_runtime(folder / "model.onnx", load_file(folder / "input.safetensors"))[0]
        except onnxruntime.capi.onnxruntime_pybind11_state.NotImplemented:
            lacking += 1
            continue
        except Exception as refusal:  # noqa: BLE001 (its errors have no other base)
            report(f"{folder.name}, {refusal}", np.inf, 0)
            continue
        errors.append(error(got, load_file(folder / "expected.safetensors")["0"]))
        if not errors[-1] <= 1e-4:
            report(folder.name, errors[-1], 1e-4)
    report(
        f"{len(errors)} exports, besides {lacking} in dtypes that ONNX Runtime lacks", np.max(errors), 1e-4
    )


def examples():
    printed = run(
        "examples/fashion-mnist", "--steps", 300, "--onnx", work / "fashion.onnx", "--device", args.device
    )
    images, labels = fashion("t10k", 1000)
    images = images[..., None].astype(np.float32) / 255
    accuracy = np.mean(in_runtime(work / "fashion.onnx", {"input": images})[0].argmax(1) == labels)
    report(
        "fashion-mnist's accuracy in ONNX Runtime differs by",
        abs(accuracy - float(printed.split()[-1])),
        1e-3,
    )
    run(
        "examples/char-gpt",
        "--steps",
        30,
        "--text",
        __file__,
        "--onnx",
        work / "gpt.onnx",
        "--device",
        args.device,
    )
    for batch in 1, 6:
        compare(f"fashion-mnist at batch {batch}", work / "fashion.onnx", {"input": images[:batch]}, 1e-5)
        compare(
            f"char-gpt at batch {batch}",
            work / "gpt.onnx",
            {"input": random.integers(0, 40, (batch, 64), np.int32)},
            1e-5,
        )


def published():
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained("Xenova/all-MiniLM-L6-v2")
    text = ["A tape records each op, and plays it backward.", "Short."]
    tokens = dict(tokenizer(text, padding=True, return_tensors="np"))
    compare("all-MiniLM-L6-v2", hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), tokens)
    # The last bit of a float can decide a quantized value, and the later layers magnify that step. So most inputs agree
    # closely and a few do not, in ONNX Runtime too if its optimizer is turned off.
    path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx")
    words = "the old robot slowly learns to play a new game of chess in its cold and quiet room"
    texts = [
        dict(tokenizer(" ".join(random.choice(words.split(), 12)), return_tensors="np")) for _ in range(40)
    ]
    ours = np.array([error_of_reel(path, x) for x in texts])
    own = np.array([error(in_runtime(path, x, False)[0], in_runtime(path, x)[0]) for x in texts])
    report("the same, quantized, in the median of 40 texts", np.median(ours), 2e-2)
    for who, errors in ("Reel", ours), ("ONNX Runtime without its optimizer", own):
        print(f"  {who} is beyond that for {np.sum(errors > 2e-2)}, and at worst {errors.max():.3g}")

    voice = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    numbers = json.loads(pathlib.Path(hf_hub_download(voice[0], voice[1] + ".json")).read_text())[
        "phoneme_id_map"
    ]
    phonemes = np.array([[n for p in "^" + "_".join("_həlˈoʊ wˈɜːld$") for n in numbers[p]]])
    speech = {"input": phonemes, "input_lengths": np.array([phonemes.size]), "scales": np.float32([0, 1, 0])}
    compare("Piper, without noise", hf_hub_download(*voice), speech)

    compare(
        "resnet18.a1_in1k", export_resnet()[1], {"x": random.normal(size=(3, 3, 224, 224)).astype(np.float32)}
    )

    class Logits(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.net = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")

        def forward(self, ids, mask):
            return self.net(input_ids=ids, attention_mask=mask, use_cache=False).logits

    free = dict.fromkeys([0, 1], torch.export.Dim.DYNAMIC)
    example = torch.randint(50000, (2, 9)), torch.ones(2, 9, dtype=torch.int64)
    torch.onnx.export(
        Logits().eval(), example, work / "gpt2.onnx", dynamic_shapes=(free, free), verbose=False
    )
    compare(
        "distilgpt2",
        work / "gpt2.onnx",
        {"ids": random.integers(0, 50000, (3, 14)), "mask": np.ones((3, 14), np.int64)},
    )


def fine_tuning():
    """The example's recipe for the head, on 1,000 images of which it holds out every fifth."""
    import torch
    from PIL import Image
    from torchvision import datasets
    from torchvision import transforms as T

    for i, (image, label) in enumerate(zip(*fashion("train", 1000))):
        (work / "images" / str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(work / "images" / str(label) / f"{i:04}.png")
    model, path = export_resnet()
    printed = run(
        "examples/fine-tune", path, work / "images", "--save", work / "tuned.onnx", "--device", args.device
    )
    accuracy = float(re.search(r"held-out accuracy (\S+)", printed)[1])

    def batches(training):
        crop = [T.RandomCrop(224), T.RandomHorizontalFlip()] if training else [T.CenterCrop(224)]
        steps = [
            T.ToTensor(),
            T.Resize(256),
            *crop,
            T.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
        ]
        chosen = [i for i in range(1000) if (i % 5 != 4) == training]
        images = torch.utils.data.Subset(datasets.ImageFolder(work / "images", T.Compose(steps)), chosen)
        return torch.utils.data.DataLoader(images, 32 if training else 200, shuffle=training)

    torch.manual_seed(0)
    model.requires_grad_(False).fc = torch.nn.Linear(512, 10)
    adam = torch.optim.Adam(model.fc.parameters(), 1e-2)
    rate = torch.optim.lr_scheduler.CosineAnnealingLR(adam, 3 * len(batches(True)))
    for x, y in (batch for _ in range(3) for batch in batches(True)):
        adam.zero_grad()
        torch.nn.functional.cross_entropy(model(x), y).backward()
        adam.step()
        rate.step()
    x, y = next(iter(batches(False)))
    with torch.no_grad():
        peer = (model(x).argmax(1) == y).float().mean().item()
    report(
        f"the accuracies of Reel, {accuracy}, and PyTorch, {peer:.3f}, differ by",
        round(abs(accuracy - peer), 6),
        0.02,
    )
    saved = np.mean(in_runtime(work / "tuned.onnx", {"images": x.numpy()})[0].argmax(1) == y.numpy())
    report("the saved model's accuracy in ONNX Runtime differs by", round(abs(saved - accuracy), 6), 0)
    compare("the saved model", work / "tuned.onnx", {"images": x[:4].numpy()}, 1e-4)


PARTS = {part.__name__.replace("_", "-"): part for part in (exports, examples, published, fine_tuning)}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; by default all")
parser.add_argument("--build", type=pathlib.Path, required=True)
parser.add_argument("--device", default="cpu")
args = parser.parse_args()
if unknown := set(args.parts) - set(PARTS):
    parser.error(f"there is no part {', '.join(unknown)}")
onnxruntime.set_default_logger_severity(3)
with tempfile.TemporaryDirectory() as folder_name:
    work = pathlib.Path(folder_name)
    for part in args.parts or PARTS:
        PARTS[part]()
sys.exit(f"failed: {'; '.join(failures)}" if failures else 0)

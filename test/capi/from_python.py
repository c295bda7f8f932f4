"""Usage: from_python.py REEL_C_FILES LIBRARY

Drives the C interface from ctypes, and exchanges arrays with NumPy. The structs and numbers here are written out and
never change, so this also holds the library to its ABI.
"""

import ctypes as c
import gc
import re
import subprocess
import sys
import tempfile
import weakref
from pathlib import Path

try:
    import numpy as np
except ImportError:
    print("it needs NumPy")
    sys.exit(77)

OK, INVALID_ARGUMENT, FILE_ERROR, OUT_OF_MEMORY, DEVICE_ERROR = range(5)
DTYPES = {
    "bool": 1,
    "uint8": 2,
    "int32": 3,
    "int64": 4,
    "float16": 5,
    "float32": 7,
    "float64": 8,
    "complex64": 9,
    "complex128": 10,
}
size, pointer, ref = c.c_size_t, c.c_void_p, c.byref


def struct(**members):
    kind = type("Struct", (c.Structure,), {"_fields_": list(members.items())})
    return lambda **values: kind(**{"struct_size": c.sizeof(kind), **values})


DeviceOptions = struct(
    struct_size=size, threads=c.c_int64, arena_bytes=c.c_int64, weight_cache_bytes=c.c_int64
)
ModelOptions = struct(
    struct_size=size,
    device=pointer,
    outputs=pointer,
    output_count=size,
    inputs=pointer,
    input_count=size,
    precision=c.c_int32,
    reserved=c.c_int32,
)
TrainerOptions = struct(
    struct_size=size,
    output=size,
    loss=c.c_int32,
    optimizer=c.c_int32,
    learning_rate=c.c_double,
    weight_decay=c.c_double,
    momentum=c.c_double,
    clip_norm=c.c_double,
)
Shard = struct(name=c.c_char_p, data=c.c_char_p, bytes=size)

library = c.CDLL(sys.argv[2])
library.reel_last_error.restype = library.reel_version.restype = c.c_char_p
header = re.sub(r"//.*", "", (Path(__file__).parents[2] / "capi/include/reel/c.h").read_text())
PARAMETERS = {name: text.split(",") for name, text in re.findall(r"\breel_(\w+)\(([^)]*)\);", header)}
MAY_BE_NULL = r"const reel_device\* device|const reel_(device|model)_options\*|double\* loss"
uncalled = set(PARAMETERS) - {"last_error", "version"}


def status_of(name, *arguments):
    encoded = [str(a).encode() if isinstance(a, (str, Path)) else a for a in arguments]
    return getattr(library, "reel_" + name)(*encoded)


def refused(status, cause, name, *arguments):
    assert status_of(name, *arguments) == status, (name, library.reel_last_error())
    assert cause in library.reel_last_error().decode(), library.reel_last_error()


def call(name, *arguments):
    """The first call of each function is tried with a null for each pointer that it needs."""
    for i, parameter in enumerate(PARAMETERS[name] if name in uncalled else []):
        if "*" in parameter and not re.search(MAY_BE_NULL, parameter):
            refused(INVALID_ARGUMENT, " is null", name, *arguments[:i], None, *arguments[i + 1 :])
    uncalled.discard(name)
    assert status_of(name, *arguments) == OK, library.reel_last_error()


def get(name, *arguments, kind=pointer):
    result = kind()
    call(name, *arguments, ref(result))
    return result if kind is pointer else result.value


def release(kind, *handles):
    uncalled.discard(kind + "_release")
    for handle in [*handles, None]:
        status_of(kind + "_release", handle)


def dims(*values):
    return (c.c_int64 * len(values))(*values), size(len(values))


def memory_of(array):
    return pointer(array.ctypes.data), size(array.nbytes)


def tensor(array, how="tensor_create", device=None):
    return get(how, device, DTYPES[array.dtype.name], *dims(*array.shape), *memory_of(array))


def shape_of(name, *arguments):
    sizes = c.POINTER(c.c_int64)()
    rank = get(name, *arguments, ref(sizes), kind=size)
    return tuple(sizes[:rank])


def read(x, dtype="float64"):
    array = np.empty(shape_of("tensor_shape", x), dtype)
    call("tensor_read", x, DTYPES[dtype], *memory_of(array))
    return array


def run(model, x):
    y = pointer()
    call("model_run", model, ref(x), size(1), ref(y), size(1))
    return read(y)


def check_devices():
    assert re.fullmatch(rb"\d+\.\d+\.\d+", library.reel_version())
    device = get("device_open", "cpu", ref(DeviceOptions(threads=1, arena_bytes=1 << 20)))
    assert get("device_name", device, kind=c.c_char_p).startswith(b"cpu")
    assert get("device_description", device, kind=c.c_char_p)
    x = get("tensor_to", tensor(np.ones(1000)), device)
    call("device_synchronize", device)
    live = c.c_int64()
    get("device_memory", device, ref(live), kind=c.c_int64)
    assert live.value >= 8000
    refused(OUT_OF_MEMORY, "", "tensor_to", tensor(np.ones(1 << 18)), device, ref(pointer()))
    release("device", device)
    assert read(x).sum() == 1000
    release("tensor", x)

    out = ref(pointer())
    refused(DEVICE_ERROR, "", "device_open", "vulkan:99", None, out)
    refused(INVALID_ARGUMENT, "struct_size", "device_open", "cpu", ref(DeviceOptions(struct_size=0)), out)
    refused(
        INVALID_ARGUMENT, "arena_bytes", "device_open", "best", ref(DeviceOptions(arena_bytes=1 << 20)), out
    )
    release("device", get("device_open", "cpu", ref(DeviceOptions(weight_cache_bytes=-1))))
    refused(
        INVALID_ARGUMENT, "-1 or more", "device_open", "cpu", ref(DeviceOptions(weight_cache_bytes=-2)), out
    )
    later = (c.c_int64 * 5)(40)
    release("device", get("device_open", "cpu", later))
    later[4] = 1
    refused(INVALID_ARGUMENT, "newer than this library", "device_open", "cpu", later, out)


def check_tensors():
    for dtype, code in DTYPES.items():
        array = np.arange(6).reshape(2, 3).astype(dtype)
        x = tensor(array)
        assert get("tensor_dtype", x, kind=c.c_int32) == code and get("tensor_size", x, kind=c.c_int64) == 6
        assert np.array_equal(read(x, dtype), array)
    array = np.arange(6.0)
    x = tensor(array, "tensor_borrow")
    array[0] = 7.5
    y = get("tensor_transpose", get("tensor_reshape", x, *dims(2, -1)), *dims(1, 0))
    assert np.array_equal(read(get("tensor_cast", y, 6)), array.reshape(2, 3).T)
    assert read(tensor(np.array(2.5))) == 2.5 and read(tensor(np.ones((0, 3)))).shape == (0, 3)

    out = ref(pointer())
    refused(INVALID_ARGUMENT, "takes 24 bytes, not 48", "tensor_read", x, 7, *memory_of(array))
    refused(INVALID_ARGUMENT, "takes 56 bytes", "tensor_create", None, 8, *dims(7), *memory_of(array), out)
    refused(INVALID_ARGUMENT, "negative", "tensor_borrow", None, 8, *dims(-2, -3), *memory_of(array), out)
    refused(INVALID_ARGUMENT, "rank is 9", "tensor_reshape", x, *dims(*[1] * 9), out)
    refused(INVALID_ARGUMENT, "no reel_dtype", "tensor_cast", x, 0, out)
    refused(INVALID_ARGUMENT, "", "tensor_transpose", y, *dims(1, 1 << 32), out)


def check_dlpack():
    api = c.pythonapi
    api.PyCapsule_GetPointer.restype, api.PyCapsule_New.restype = pointer, c.py_object

    class Lent:
        def __init__(self, x):
            self.managed = get("tensor_to_legacy_dlpack", x)

        def __dlpack__(self, **_):
            return api.PyCapsule_New(self.managed, b"dltensor", None)

        def __dlpack_device__(self):
            return 1, 0

    owner = np.arange(24, dtype="float32")
    alive = weakref.ref(owner)
    array = owner.reshape(4, 6)[1:, ::2]
    capsule = c.py_object(array.__dlpack__())
    x = get("tensor_from_legacy_dlpack", None, pointer(api.PyCapsule_GetPointer(capsule, b"dltensor")))
    api.PyCapsule_SetName(capsule, b"used_dltensor")
    again = get("tensor_from_dlpack", None, get("tensor_to_dlpack", x))
    back = np.from_dlpack(Lent(again))
    assert np.array_equal(back, array) and np.shares_memory(back, array)
    assert np.array_equal(read(again), array)

    del owner, array, capsule, back
    release("tensor", x)
    assert alive() is not None
    release("tensor", again)
    gc.collect()
    assert alive() is None


def check_named_tensors(folder):
    tensors = get("named_tensors_create")
    call("named_tensors_set", tensors, "größe", tensor(np.array([1, 2])))
    call("named_tensors_save", tensors, folder / "größen.npz")
    assert np.load(folder / "größen.npz")["größe"].tolist() == [1, 2]
    data = (folder / "größen.npz").read_bytes()
    loaded = get("named_tensors_load_from_memory", None, data, size(len(data)))
    assert get("named_tensors_count", loaded, kind=size) == 1
    assert get("named_tensors_name", loaded, size(0), kind=c.c_char_p).decode() == "größe"
    refused(INVALID_ARGUMENT, "index is 1", "named_tensors_name", loaded, size(1), ref(pointer()))
    refused(INVALID_ARGUMENT, "called 'b'", "named_tensors_get", loaded, "b", ref(pointer()))
    refused(FILE_ERROR, "in memory", "named_tensors_load_from_memory", None, data, size(50), ref(pointer()))
    release("named_tensors", tensors, loaded)


def load_models(folder):
    onnx, json = (folder / "xor.onnx").read_bytes(), (folder / "tfjs/model.json").read_bytes()
    (path,) = (folder / "tfjs").glob("*.bin")
    shard = Shard(name=path.name.encode(), data=path.read_bytes(), bytes=path.stat().st_size)
    refused(
        FILE_ERROR,
        path.name,
        "model_load_tfjs_from_memory",
        json,
        size(len(json)),
        None,
        size(0),
        None,
        ref(pointer()),
    )
    refused(FILE_ERROR, "", "model_load_onnx_from_memory", onnx, size(len(onnx) // 2), None, ref(pointer()))
    names = (c.c_char_p * 1)(b"nowhere")
    cut = ModelOptions(outputs=c.addressof(names), output_count=1)
    assert status_of("model_load_onnx", folder / "xor.onnx", ref(cut), ref(pointer())) != OK
    assert b"nowhere" in library.reel_last_error()
    return [
        get("model_load_onnx", folder / "xor.onnx", ref(ModelOptions(precision=1))),
        get("model_load_onnx_from_memory", onnx, size(len(onnx)), None),
        get("model_load_tfjs", folder / "tfjs/model.json", None),
        get("model_load_tfjs_from_memory", json, size(len(json)), ref(shard), size(1), None),
    ]


def check_inference(models, x):
    state = get("model_state", models[0])
    w = {
        name: read(get("named_tensors_get", state, name))
        for name in ["0.weight", "0.bias", "2.weight", "2.bias"]
    }
    expected = np.tanh(read(x) @ w["0.weight"].T + w["0.bias"]) @ w["2.weight"].T + w["2.bias"]
    for model in models:
        call("model_reset_states", model)
        assert np.allclose(run(model, x), expected, atol=1e-6)
        assert get("model_input_count", model, kind=size) == get("model_output_count", model, kind=size) == 1
        assert shape_of("model_input_shape", model, size(0)) == (-1, 2)
        assert get("model_input_dtype", model, size(0), kind=c.c_int32) == 7
    assert get("model_input_name", models[0], size(0), kind=c.c_char_p) == b"input"
    assert get("model_output_name", models[0], size(0), kind=c.c_char_p) == b"output"
    y = pointer()
    refused(INVALID_ARGUMENT, "was given 0", "model_run", models[0], None, size(0), ref(y), size(1))
    refused(INVALID_ARGUMENT, "room for 0", "model_run", models[0], ref(x), size(1), None, size(0))
    refused(INVALID_ARGUMENT, "an input is null", "model_run", models[0], ref(y), size(1), ref(y), size(1))
    refused(
        INVALID_ARGUMENT, "[3]", "model_run", models[0], ref(tensor(np.ones(3))), size(1), ref(y), size(1)
    )
    assert y.value is None


def check_training(folder, models, x, labels):
    def trainer_of(model, **options):
        return get("trainer_create", model, ref(TrainerOptions(learning_rate=0.05, **options)))

    def step(trainer, target=labels):
        return get("trainer_step", trainer, ref(x), size(1), target, kind=c.c_double)

    model, start = models[0], get("model_state", models[0])
    y, target = run(model, x), np.eye(2, dtype="float32")[[0, 1, 1, 0]]
    entropy = np.mean(np.log(np.exp(y).sum(1)) - (y * target).sum(1))
    error, clipped = np.abs(y - target), np.minimum(np.abs(y - target), 1)
    losses = {
        1: error**2,
        2: error,
        3: clipped * (error - clipped / 2),
        4: entropy,
        5: entropy,
        6: np.log1p(np.exp(y)) - y * target,
    }
    for loss, expected in losses.items():
        trainer = trainer_of(model, loss=loss, optimizer=loss % 4 + 1)
        assert np.isclose(
            step(trainer, labels if loss == 4 else tensor(target)), np.mean(expected), atol=1e-5
        )
        assert not np.array_equal(run(model, x), y)
        call("model_load_state", model, start)
        release("trainer", trainer)

    call("model_set_trainable", model, "0.", 0)
    step(trainer_of(model, loss=4, optimizer=1, momentum=0.9))
    for name, frozen in [("0.weight", True), ("2.weight", False)]:
        before, after = (read(get("named_tensors_get", s, name)) for s in (start, get("model_state", model)))
        assert np.array_equal(before, after) == frozen
    call("model_set_trainable", model, "", 1)
    refused(INVALID_ARGUMENT, "'head'", "model_set_trainable", model, "head", 0)
    for cause, options in [
        ("momentum", {"momentum": 0.5}),
        ("no reel_loss", {"loss": 0}),
        ("output", {"output": 1}),
    ]:
        options = TrainerOptions(**{"loss": 4, "optimizer": 2, "learning_rate": 1, **options})
        refused(INVALID_ARGUMENT, cause, "trainer_create", model, ref(options), ref(pointer()))

    for model, path, load in [(models[1], "tuned.onnx", "onnx"), (models[3], "tuned/model.json", "tfjs")]:
        trainer = trainer_of(model, loss=4, optimizer=2)
        call("trainer_save_checkpoint", trainer, folder / "run.safetensors")
        history = [step(trainer) for _ in range(100)]
        call("model_save", model, folder / path)
        assert run(get("model_load_" + load, folder / path, None), x).argmax(1).tolist() == [0, 1, 1, 0]
        call("trainer_load_checkpoint", trainer, folder / "run.safetensors")
        assert [step(trainer) for _ in range(3)] == history[:3]
        call("trainer_set_learning_rate", trainer, c.c_double(0))
        assert step(trainer) == step(trainer)


def main():
    library.reel_seed(c.c_uint64(1))
    uncalled.remove("seed")
    check_devices()
    check_tensors()
    check_dlpack()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run([sys.argv[1], folder], check=True)
        check_named_tensors(folder)
        data = get("named_tensors_load", None, folder / "xor.npz")
        x, labels = (get("named_tensors_get", data, name) for name in "xy")
        models = load_models(folder)
        check_inference(models, x)
        check_training(folder, models, x, labels)
        release("model", *models)
    assert not uncalled, uncalled
    print(len(PARAMETERS), "functions")


main()

"""Writes cases.safetensors: small models of every op, with inputs and ONNX Runtime's outputs.

Run it where onnx, onnxruntime and safetensors are installed. A case NAME has the entries NAME/model, NAME/in/INPUT
and NAME/out/POSITION, and NAME starts with the op that it is for.
"""

import pathlib

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto as T
from onnx import helper, numpy_helper, parser
from onnx.reference import ReferenceEvaluator
from safetensors.numpy import save_file

random = np.random.default_rng(1)
entries = {}
counts = {}


def f(*shape, low=-2.0, high=2.0):
    return random.uniform(low, high, shape).astype(np.float32)


def positive(*shape):
    return f(*shape, low=0.2, high=0.9)


def whole(dtype, low, high, *shape):
    return random.integers(low, high, shape).astype(dtype)


def bools(*shape):
    return random.random(shape) < 0.6


def i64(values):
    return np.array(values, np.int64)


def i32(values):
    return np.array(values, np.int32)


def f32(values):
    return np.array(values, np.float32)


def record(op, model, inputs, reference=False):
    """With `reference`, ONNX's own evaluator answers, since ONNX Runtime lacks the op or this form of it."""
    model.ir_version = 10
    session = (
        ReferenceEvaluator(model) if reference else onnxruntime.InferenceSession(model.SerializeToString())
    )
    counts[op] = counts.get(op, 0) + 1
    name = f"{op} {counts[op]}"
    entries[f"{name}/model"] = np.frombuffer(model.SerializeToString(), np.uint8)
    entries.update({f"{name}/in/{key}": x for key, x in inputs.items()})
    entries.update(
        {f"{name}/out/{i}": np.array(y, order="C") for i, y in enumerate(session.run(None, inputs))}
    )


def case(op, *inputs, opset=22, outputs=1, reference=False, after_conv=False, **attributes):
    """One node. With `after_conv` its first input comes from a pool, and so has its channels last."""
    domain, _, kind = op.rpartition(".")
    names = ["" if x is None else f"x{i}" for i, x in enumerate(inputs)]
    given = {name: np.asarray(x) for name, x in zip(names, inputs) if name}
    nodes = []
    if after_conv:
        nodes.append(helper.make_node("MaxPool", ["x0"], ["pooled"], kernel_shape=[1] * (inputs[0].ndim - 2)))
        names[0] = "pooled"
    results = [f"y{i}" for i in range(outputs)] if isinstance(outputs, int) else outputs
    nodes.append(helper.make_node(kind, names, results, domain=domain, **attributes))
    infos = [
        helper.make_tensor_value_info(k, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for k, x in given.items()
    ]
    graph = helper.make_graph(
        nodes, "g", infos, [helper.make_empty_tensor_value_info(y) for y in results if y]
    )
    opsets = [helper.make_opsetid("", opset), *([helper.make_opsetid(domain, 1)] if domain else [])]
    record(op, helper.make_model(graph, opset_imports=opsets), given, reference)


def in_both_layouts(op, *inputs, **attributes):
    case(op, *inputs, **attributes)
    case(op, *inputs, after_conv=True, **attributes)


def program(ops, text, opset=18, **inputs):
    model = parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}, "own" : 1]> {text}')
    record(ops, model, inputs)


def elementwise():
    for op in [
        "Abs",
        "Asinh",
        "Atan",
        "Ceil",
        "Cos",
        "Cosh",
        "Erf",
        "Exp",
        "Floor",
        "Neg",
        "Round",
        "Sign",
        "Sin",
        "Sinh",
        "Tan",
        "Tanh",
        "Celu",
        "Elu",
        "Gelu",
        "HardSigmoid",
        "HardSwish",
        "LeakyRelu",
        "Mish",
        "Relu",
        "Selu",
        "Shrink",
        "Sigmoid",
        "Softplus",
        "Softsign",
        "ThresholdedRelu",
        "Identity",
        "com.microsoft.Gelu",
        "com.microsoft.QuickGelu",
        "com.microsoft.FastGelu",
    ]:
        case(op, f(7))
    for op in ["Acos", "Asin", "Atanh", "Log", "Reciprocal", "Sqrt"]:
        case(op, positive(5))
    case("Acosh", positive(5) + 1)
    for op in ["Celu", "Elu", "HardSigmoid", "LeakyRelu", "Selu", "ThresholdedRelu"]:
        case(op, f(7), alpha=0.7)
    case("Swish", f(7), alpha=0.7, opset=24, reference=True)
    case("Gelu", f(7), approximate="tanh")
    case("IsNaN", f32([1, np.nan]))
    case("IsInf", f32([1, np.inf, -np.inf]), detect_negative=0)
    for op in [
        "Add",
        "Sub",
        "Mul",
        "Div",
        "Max",
        "Min",
        "Mean",
        "Sum",
        "Less",
        "LessOrEqual",
        "Greater",
        "GreaterOrEqual",
        "Equal",
        "PRelu",
    ]:
        in_both_layouts(op, f(2, 3, 2, 2), f(3, 1, 2))
    case("Add", f(2, 1, 2), f(3, 2, 2, 1), after_conv=True)
    case("Sum", f(3), f(2, 1), f(1))
    for op in ["Add", "Mul", "Div", "Mod", "BitwiseAnd", "BitwiseOr", "BitwiseXor"]:
        for dtype in np.int8, np.int64:
            case(op, whole(dtype, -128, 127, 9), whole(dtype, -60, 60, 9) * 2 + 1)
    case("Mul", i64([2**40 + 1]), i64([2**20 + 1]))
    case("Sub", whole(np.uint8, 0, 255, 6), whole(np.uint8, 0, 255, 6))
    case("Mod", f(9) * 5, f(9), fmod=1)
    case("Mod", i32([7, -7, 7, -7]), i32([3, 3, -3, -3]), fmod=1)
    case("Pow", positive(4), i64([2]))
    case("Pow", i32([2, 9]), f32([3, 0.5]))
    case("BitwiseNot", whole(np.uint8, 0, 255, 4))
    for direction in "LEFT", "RIGHT":
        case("BitShift", whole(np.uint8, 0, 255, 6), whole(np.uint8, 0, 7, 6), direction=direction)
    for op in ["And", "Or", "Xor"]:
        case(op, bools(8), bools(8))
    case("Not", bools(4))
    for to in T.INT8, T.BOOL, T.FLOAT16, T.INT64, T.DOUBLE:
        case("Cast", f(6) * 50, to=to)
    case("Cast", i64([300, -1]), to=T.UINT8)
    case("CastLike", f(4), i32([0]))
    case("Clip", f(8), f32(-1), f32(0.5))
    case("Clip", f(8), None, f32(0.5))
    case("Clip", f(8), min=-1.0, opset=10)
    case("Where", bools(2, 1), i64([1, 2**40]), i64(7))
    case("com.microsoft.BiasGelu", f(2, 3), f(3))


def products():
    case("MatMul", f(2, 1, 3, 4), f(2, 4, 2))
    case("Gemm", f(3, 2), f(4, 3), f(2, 1), transA=1, transB=1, alpha=0.5, beta=2.0)
    case("com.microsoft.FusedMatMul", f(2, 3, 4), f(2, 2, 4), transB=1, alpha=0.25)
    case("Einsum", f(2, 3), f(3, 4), equation="ij, jk -> ki")
    case("Det", f(2, 3, 3))


def reductions():
    for op in ["L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"]:
        in_both_layouts("Reduce" + op, positive(2, 3, 2, 2), i64([1, -1]), keepdims=0)
    case("ReduceMean", f(2, 3, 2, 2), axes=[2, 3], opset=13, after_conv=True)
    case("ReduceSum", f(2, 3, 2), after_conv=True)
    case("ReduceSum", f(2, 3), noop_with_empty_axes=1)
    case("ArgMax", f32([[1, 3, 3], [2, 2, 0]]), axis=1, select_last_index=1)
    case("ArgMin", f(3, 4), keepdims=0)
    in_both_layouts("CumSum", f(2, 3, 2), i64(1), exclusive=1, reverse=1)
    case("CumProd", f(2, 3), i64(1), opset=26, reference=True)
    case("TopK", f(3, 5), i64([2]), outputs=2, largest=0)
    case("Unique", f32([[2, 1], [1, 5], [2, 1], [1, 3]]), outputs=4, axis=0)
    case("Unique", i64([3, 1, 3, 2]), outputs=4, sorted=0)
    for op in ["Softmax", "LogSoftmax", "Hardmax"]:
        in_both_layouts(op, f(2, 3, 2), axis=1)
        case(op, f(2, 3, 2), opset=11, after_conv=True)


def arrays():
    x = f(2, 4, 2, 3)
    case("Constant", value_ints=[3, 4])
    case("Constant", value=helper.make_tensor("", T.FLOAT16, [2], [1.5, -2]))
    case("ConstantOfShape", i64([2, 1]), value=numpy_helper.from_array(i32([7])))
    case("EyeLike", f(2, 3), k=1, dtype=T.INT64)
    case("Range", i64(7), i64(0), i64(-3))
    case("Range", f32(0), f32(1), f32(0.3))
    in_both_layouts("Shape", x, start=1)
    case("Size", x)
    case("CenterCropPad", f(5, 2), i64([2, 5]))
    in_both_layouts("Concat", x, f(2, 1, 2, 3), axis=1)
    for mode in "DCR", "CRD":
        case("DepthToSpace", f(1, 8, 2, 1), blocksize=2, mode=mode)
    case("SpaceToDepth", f(1, 2, 2, 4), blocksize=2)
    case("Expand", f(3, 1), i64([2, 1, 2]))
    in_both_layouts("Flatten", x, axis=-2)
    for mode in ["constant", "reflect", "edge", "wrap"]:
        in_both_layouts("Pad", f(1, 2, 3), i64([0, 1, 2, 0, 0, 1]), f32(5), mode=mode)
    case("Pad", f(3, 3), i64([-1, 2]), None, i64([1]))
    case("Pad", f(3), pads=[1, 0], value=2.0, opset=10)
    case("Reshape", x, i64([0, -1, 2]), after_conv=True)
    in_both_layouts("Slice", x, i64([-1, 1]), i64([-(2**63), 2**63 - 1]), i64([1, 3]), i64([-2, 1]))
    case("Slice", x, starts=[1], ends=[2], opset=9)
    in_both_layouts("Split", f(1, 5, 2), outputs=2, axis=1, num_outputs=2)
    case("Split", f(5), i64([1, 4]), outputs=2)
    case("Squeeze", f(1, 2, 1))
    case("Squeeze", f(1, 2, 1), axes=[-1], opset=11)
    case("Unsqueeze", f(2), i64([-1, 0]))
    case("Tile", f(2, 1), i64([2, 3]))
    case("Transpose", x, perm=[0, 2, 3, 1], after_conv=True)
    case("Trilu", f(3, 4), i64(1), upper=0)


def indices():
    case("Compress", f(3, 2), np.array([False, True]), axis=0)
    case("Gather", f(2, 4), i64([[-1, 0], [2, -4]]), axis=1)
    case("GatherElements", f(3, 4), i64([[-1, 0], [2, 1]]), axis=1)
    case("GatherND", f(2, 3, 2), i64([[[-1]], [[1]]]), batch_dims=1)
    case("NonZero", bools(2, 3))
    case("OneHot", i64([0, -1, 5]), i64(3), f32([2, 7]), axis=0)
    case("ReverseSequence", f(4, 2), i64([3, 1]))
    case("Scatter", f(3, 2), i64([[2, 0]]), f(1, 2), opset=10)
    for reduction in ["add", "mul", "max", "min"]:
        case("ScatterElements", f(2, 3), i64([[1, -2, 0]]), f(1, 3), axis=1, reduction=reduction)
        case("ScatterND", f(3, 2), i64([[1], [-2], [0]]), f(3, 2), reduction=reduction)
    case(
        "TensorScatter", f(2, 1, 4, 2), f(2, 1, 2, 2), i64([3, 1]), mode="circular", opset=24, reference=True
    )


def windows():
    x = f(2, 4, 5, 6)
    case("Conv", x, f(6, 2, 3, 2), f(6), group=2, strides=[2, 1], dilations=[1, 2], pads=[1, 0, 2, 1])
    case("Conv", f(1, 2, 6), f(3, 2, 2), auto_pad="SAME_LOWER")
    case("Conv", f(1, 1, 3, 3, 3), f(2, 1, 2, 2, 2))
    case(
        "ConvTranspose",
        f(1, 4, 2, 3),
        f(4, 1, 3, 2),
        f(2),
        group=2,
        strides=[2, 3],
        pads=[1, 0, 0, 1],
        output_padding=[1, 2],
    )
    case("ConvTranspose", f(1, 2, 3), f(2, 2, 3), strides=[2], auto_pad="SAME_UPPER")
    case(
        "DeformConv",
        f(2, 4, 4, 3),
        f(2, 2, 2, 2),
        f(2, 16, 3, 2),
        f(2),
        positive(2, 8, 3, 2),
        group=2,
        offset_group=2,
        reference=True,
    )
    for counts_padding in 0, 1:
        case(
            "AveragePool",
            x,
            kernel_shape=[3, 2],
            strides=[3, 2],
            pads=[1, 1, 0, 0],
            ceil_mode=1,
            count_include_pad=counts_padding,
        )
    for order in 0, 1:
        case("MaxPool", x, outputs=2, kernel_shape=[2, 3], strides=[2, 2], ceil_mode=1, storage_order=order)
    case("LpPool", x, kernel_shape=[2, 2], strides=[3, 3], p=3, pads=[1, 0, 0, 1])
    for op in ["GlobalAveragePool", "GlobalMaxPool"]:
        case(op, x)
    case("GlobalLpPool", x, p=3, opset=18)
    case("MaxUnpool", f(1, 1, 2), i64([[[1, 2]]]), kernel_shape=[2], strides=[2])
    case("Col2Im", f(1, 8, 8), i64([3, 4]), i64([2, 2]), pads=[0, 1, 0, 0])


def images():
    x = f(1, 2, 4, 5)
    for mapping in [
        "half_pixel",
        "half_pixel_symmetric",
        "pytorch_half_pixel",
        "align_corners",
        "asymmetric",
    ]:
        for mode in ["nearest", "linear", "cubic"]:
            case(
                "Resize",
                x,
                None,
                None,
                i64([1, 2, 7, 3]),
                mode=mode,
                coordinate_transformation_mode=mapping,
                opset=19,
                after_conv=mode == "linear",
            )
    case(
        "Resize",
        x,
        None,
        f32([1, 1, 0.6, 1.7]),
        mode="cubic",
        exclude_outside=1,
        cubic_coeff_a=-0.5,
        opset=19,
    )
    case("Resize", x, None, None, i64([2, 2]), mode="linear", antialias=1, axes=[2, 3], opset=19)
    case(
        "Resize",
        x,
        None,
        None,
        i64([7, 7]),
        axes=[2, 3],
        keep_aspect_ratio_policy="not_larger",
        nearest_mode="ceil",
        opset=19,
    )
    case(
        "Resize",
        x,
        f32([0, 0, 0.2, 0.4, 1, 1, 0.8, 1.3]),
        None,
        i64([1, 2, 3, 4]),
        mode="linear",
        coordinate_transformation_mode="tf_crop_and_resize",
        extrapolation_value=9.0,
        opset=19,
    )
    case("Resize", x, f32([1, 1, 2, 2]), mode="linear", opset=10)
    # Scales that float32 does not hold exactly.
    ramp = f32(np.arange(900).reshape(30, 30))
    for scales in map(f32, [[1 / 3, 0.1], [0.8, 1.2]]):
        case("Resize", ramp, scales, opset=10)
        for mapping in ["asymmetric", "half_pixel"]:
            floored = {"coordinate_transformation_mode": mapping, "nearest_mode": "floor"}
            case("Resize", ramp, None, scales, opset=19, **floored)
    case("Upsample", x, f32([1, 1, 2, 3]), opset=9)
    case("GridSample", x, f(1, 2, 3, 2), padding_mode="reflection", opset=20)
    case("AffineGrid", f(2, 2, 3), i64([2, 1, 3, 2]), opset=20)
    for mode in "avg", "max":
        case(
            "RoiAlign",
            f(2, 2, 6, 6),
            f32([[1, 0, 9, 7], [3, 4, 14, 8]]),
            i64([1, 0]),
            output_height=2,
            output_width=3,
            spatial_scale=0.5,
            mode=mode,
            opset=16,
        )
    case(
        "NonMaxSuppression",
        positive(2, 6, 4),
        positive(2, 2, 6),
        i64([3]),
        f32([0.3]),
        f32([0.4]),
        center_point_box=1,
    )


def norms():
    x = f(2, 4, 3, 2)
    case("BatchNormalization", x, f(4), f(4), f(4), positive(4))
    case("BatchNormalization", x, f(4), f(4), f(4), positive(4), outputs=3, training_mode=1, momentum=0.8)
    in_both_layouts("GroupNormalization", x, f(4), f(4), num_groups=2)
    in_both_layouts("InstanceNormalization", x, f(4), f(4))
    case("LayerNormalization", x, f(3, 2), f(3, 2), outputs=3, axis=2)
    case("RMSNormalization", x, f(2), opset=23)
    case("SimplifiedLayerNormalization", x, f(2), opset=14)
    in_both_layouts("LpNormalization", x, axis=1, p=1, opset=18)
    case("LRN", x, size=3, alpha=0.5)
    case("MeanVarianceNormalization", x)
    case(
        "com.microsoft.SkipLayerNormalization",
        f(2, 3, 4),
        f(2, 3, 4),
        f(4),
        f(4),
        f(4),
        outputs=["y", "", "", "sum"],
    )
    case("com.microsoft.SkipSimplifiedLayerNormalization", f(2, 3, 4), f(2, 3, 4), f(4), epsilon=1e-6)
    case(
        "com.microsoft.EmbedLayerNormalization",
        whole(np.int32, 0, 5, 2, 3),
        whole(np.int32, 0, 2, 2, 3),
        f(5, 4),
        f(6, 4),
        f(2, 4),
        f(4),
        f(4),
        i32([[1, 1, 0], [1, 1, 1]]),
        outputs=2,
    )
    case("Dropout", f(5), f32(0.5), outputs=2)
    for op in "NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss":
        for reduction in ["mean", "sum", "none"]:
            case(
                op,
                f(2, 3, 2),
                i64([[0, -100], [2, 1]]),
                positive(3),
                ignore_index=-100,
                reduction=reduction,
                opset=13,
                reference=True,
            )


def recurrent():
    for op, gates, outputs in ("RNN", 1, 2), ("GRU", 3, 2), ("LSTM", 4, 3):
        weights = f(2, 2 * gates, 3), f(2, 2 * gates, 2), f(2, 4 * gates)
        common = {"outputs": outputs, "hidden_size": 2, "direction": "bidirectional", "opset": 14}
        case(op, f(4, 2, 3), *weights, None, f(2, 2, 2), **common)
        case(op, f(4, 2, 3), *weights, i32([2, 4]), clip=0.9, **common)
    case(
        "GRU",
        f(3, 1, 2),
        f(1, 6, 2),
        f(1, 6, 2),
        f(1, 12),
        hidden_size=2,
        linear_before_reset=1,
        direction="reverse",
        opset=14,
    )
    case(
        "LSTM",
        f(3, 1, 2),
        f(1, 8, 2),
        f(1, 8, 2),
        None,
        None,
        None,
        f(1, 1, 2),
        f(1, 6),
        hidden_size=2,
        opset=14,
    )
    case(
        "LSTM",
        f(3, 1, 2),
        f(1, 8, 2),
        f(1, 8, 2),
        hidden_size=2,
        activations=["HardSigmoid", "Softsign", "Relu"],
        activation_alpha=[0.3],
        activation_beta=[0.4],
        input_forget=1,
        opset=14,
    )


def attention():
    q, k, v = f(2, 3, 8), f(2, 3, 4), f(2, 3, 4)
    past = f(2, 2, 2, 2), f(2, 2, 2, 2)
    case("Attention", q, k, v, q_num_heads=4, kv_num_heads=2, is_causal=1, opset=23)
    case(
        "Attention", q, k, v, f(3, 5), *past, q_num_heads=4, kv_num_heads=2, is_causal=1, outputs=3, opset=23
    )
    case(
        "Attention",
        f(1, 2, 2, 3),
        f(1, 2, 3, 3),
        f(1, 2, 3, 2),
        np.array([[True, False, True]] * 2),
        scale=0.3,
        opset=23,
    )
    tables = f(7, 2), f(7, 2)
    case(
        "RotaryEmbedding",
        f(2, 3, 8),
        *tables,
        whole(np.int64, 0, 7, 2, 3),
        num_heads=2,
        interleaved=1,
        opset=23,
    )
    case("com.microsoft.RotaryEmbedding", f(2, 3, 8), i64([2]), *tables)
    case(
        "com.microsoft.RotaryEmbedding",
        f(2, 2, 3, 6),
        whole(np.int64, 0, 7, 2, 3),
        *tables,
        num_heads=2,
        rotary_embedding_dim=4,
    )
    for mask in None, i32([2, 3]), i32([[1, 0, 1], [1, 1, 0]]), i32([3, 2, 1, 0]):
        case("com.microsoft.Attention", k, f(4, 12), f(12), *([] if mask is None else [mask]), num_heads=2)
    case(
        "com.microsoft.Attention",
        k,
        f(4, 12),
        f(12),
        None,
        np.stack(past),
        num_heads=2,
        unidirectional=1,
        outputs=2,
    )
    case("com.microsoft.Attention", k, f(4, 12), f(12), None, None, f(2, 2, 3, 3), num_heads=2)
    case(
        "com.microsoft.MultiHeadAttention",
        k,
        f(2, 2, 4),
        f(2, 2, 6),
        f(14),
        i32([[1, 0], [1, 1]]),
        num_heads=2,
    )
    case(
        "com.microsoft.MultiHeadAttention",
        k,
        k,
        v,
        None,
        None,
        None,
        *past,
        num_heads=2,
        unidirectional=1,
        outputs=3,
    )
    common = {"num_heads": 2, "kv_num_heads": 1, "outputs": 3}
    empty = f(2, 1, 0, 16), f(2, 1, 0, 16)
    case(
        "com.microsoft.GroupQueryAttention",
        f(2, 4, 32),
        f(2, 4, 16),
        f(2, 4, 16),
        *empty,
        i32([3, 3]),
        i32(4),
        local_window_size=2,
        softcap=2.0,
        **common,
    )
    case(
        "com.microsoft.GroupQueryAttention",
        f(2, 1, 64),
        None,
        None,
        f(2, 1, 3, 16),
        f(2, 1, 3, 16),
        i32([3, 3]),
        i32(4),
        f(5, 8),
        f(5, 8),
        do_rotary=1,
        **common,
    )


def quantized():
    def u8(*shape):
        return whole(np.uint8, 0, 255, *shape)

    def s8(*shape):
        return whole(np.int8, -60, 60, *shape)

    for domain in "", "com.microsoft.":
        case(domain + "QuantizeLinear", f(2, 3) * 90, positive(3), s8(3), opset=21)
        case(domain + "DequantizeLinear", u8(2, 3), positive(3), u8(3), opset=21)
    case("DequantizeLinear", s8(2, 5), positive(2, 3), axis=1, block_size=2, opset=21)
    case("DynamicQuantizeLinear", f(7), outputs=3)
    case("MatMulInteger", u8(2, 3), u8(3, 2), u8(), u8(2))
    case("ConvInteger", u8(1, 2, 3, 3), u8(2, 2, 2, 2), u8(), pads=[1, 0, 0, 0])
    case(
        "QLinearConv",
        u8(1, 2, 3, 3),
        f32(0.01),
        u8(),
        u8(2, 2, 2, 2),
        positive(2) / 50,
        np.uint8([128, 128]),
        f32(0.02),
        u8(),
        i32([900, -70]),
    )
    # Some results saturate.
    case("QLinearMatMul", s8(3, 4), f32(0.1), s8(), s8(4, 3), f32(0.1), s8(), f32(0.21), s8(), opset=21)
    case("com.microsoft.DynamicQuantizeMatMul", f(2, 3), u8(3, 2), positive(2), u8(2), f(2))
    case(
        "com.microsoft.MatMulIntegerToFloat", u8(2, 3), u8(3, 2), f32([0.1]), positive(2), u8(1), u8(2), f(2)
    )
    for zero_points in [], [u8(3, 2)]:
        case(
            "com.microsoft.MatMulNBits",
            f(2, 40),
            u8(3, 3, 8),
            positive(3, 3),
            *zero_points,
            K=40,
            N=3,
            bits=4,
            block_size=16,
        )


def signals():
    for op in ["Blackman", "Hamming", "Hann"]:
        case(op + "Window", i64(6), periodic=int(op != "Hann"))
    case("DFT", f(1, 6, 1), onesided=1, opset=17)
    case("DFT", f(1, 2, 5, 2), i64(4), inverse=1, opset=20)
    case("STFT", f(1, 12, 1), i64(3), f(4), opset=17)
    case("MelWeightMatrix", i64(4), i64(32), i64(8000), f32(100), f32(3900))


def control():
    program(
        "If",
        """g (float[2] x, bool c) => (float[2] y, float[2] z) {
            t = Neg(x)
            y = If(c) <then_branch = a () => (float[2] r) { r = Mul(t, x) }, else_branch = b () => (float[2] r) { r = Abs(t) }>
            d = Not(c)
            z = If(d) <then_branch = a () => (float[2] r) { r = Mul(t, x) }, else_branch = b () => (float[2] r) { r = Abs(t) }>
        }""",
        x=f(2),
        c=np.array(True),
    )
    program(
        "Loop",
        """g (float[2] x, int64 n, bool go) => (float[2] y, float[N, 2] all) <float limit = {9}> {
            y, all = Loop(n, go, x) <body = b (int64 i, bool c, float[2] s) => (bool on, float[2] next, float[2] seen) {
                k = Cast<to = 1>(i)
                next = If(c) <then_branch = p () => (float[2] r) { r = Sum(s, k, x) }, else_branch = q () => (float[2] r) { r = Neg(s) }>
                top = ReduceMax<keepdims = 0>(next)
                on = Less(top, limit)
                seen = Mul(s, x)
            }>
        }""",
        x=positive(2),
        n=i64(50),
        go=np.array(True),
    )
    program(
        "Scan",
        """g (float[2] s, float[2, 3] x) => (float[2] y, float[2, 3] all) {
            y, all = Scan(s, x) <num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1], scan_output_axes = [1],
                body = b (float[2] t, float[2] e) => (float[2] next, float[2] seen) { next = Add(t, e)  seen = Mul(t, s) }>
        }""",
        s=f(2),
        x=f(2, 3),
    )
    program(
        "SplitToSequence SequenceErase SequenceInsert SequenceMap SequenceAt SequenceLength ConcatFromSequence",
        """g (float[5] x, float[1] w) => (float[N] y, float[M] item, int64 count) <int64 two = {2}, int64 back = {-2}> {
            a = SplitToSequence(x, two)
            b = SequenceErase(a, back)
            c = SequenceInsert(b, x, back)
            d = SequenceMap(c, w) <body = m (float[K] e, float[1] k) => (float[K] r) { r = Mul(e, k) }>
            item = SequenceAt(d, back)
            count = SequenceLength(d)
            y = ConcatFromSequence<axis = 0>(d)
        }""",
        x=f(5),
        w=f(1),
    )
    program(
        "SequenceEmpty SequenceConstruct Optional OptionalHasElement OptionalGetElement",
        """g (float[2] x) => (int64 none, bool has, float[2, 2] y) {
            e = SequenceEmpty()
            none = SequenceLength(e)
            s = SequenceConstruct(x, x)
            o = Optional(s)
            has = OptionalHasElement(o)
            t = OptionalGetElement(o)
            y = ConcatFromSequence<axis = 1, new_axis = 1>(t)
        }""",
        x=f(2),
    )
    program(
        "functions",
        """g (float[4] x) => (float[4] y) { t = own.Twice<slope = 0.5>(x)  y = own.Twice(t) }
        <domain: "own", opset_import: ["" : 18, "own" : 1]> Twice <slope: float = 0.25> (a) => (b) { t = own.Once<k: float = @slope>(a)  b = own.Once(t) }
        <domain: "own", opset_import: ["" : 18]> Once <k> (a) => (b) { b = LeakyRelu<alpha: float = @k>(a) }""",
        x=f(4),
    )


onnxruntime.set_default_logger_severity(3)
for family in (
    elementwise,
    products,
    reductions,
    arrays,
    indices,
    windows,
    images,
    norms,
    recurrent,
    attention,
    quantized,
    signals,
    control,
):
    family()
save_file(
    {name: np.array(x, order="C") for name, x in entries.items()},
    pathlib.Path(__file__).with_name("cases.safetensors"),
)
print(
    f"{sum(counts.values())} cases, with onnx {onnx.__version__} and ONNX Runtime {onnxruntime.__version__}"
)

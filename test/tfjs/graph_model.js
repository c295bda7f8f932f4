// A graph-model with a node for each op. TensorFlow.js runs the nodes one at a time for the answers; where its
// graphs lack an op or an attribute, the answer comes from its other functions or is written out.

const tf = require('@tensorflow/tfjs');

let seed = 0;
const random = (shape, low = -2, high = 2) => tf.randomUniform(shape, low, high, 'float32', ++seed);
const int = (values) => tf.tensor(values, null, 'int32');
const real = (values) => tf.tensor(values);
const float = (f) => ({f});

const inputs = {
  x: random([2, 3]), y: random([2, 3]), unit: random([2, 3], 0.1, 0.9), large: random([2, 3], 1.1, 8),
  image: random([1, 4, 5, 2]), volume: random([1, 3, 4, 4, 1]), ints: int([[7, -7, 2], [0, 5, 2]]),
  flags: tf.tensor([[true, false, true], [false, false, true]]),
};
const {x, y, unit, large, image, volume, ints, flags} = inputs;

/** Rows of the op, its inputs, its attributes, and the number of results or a function that gives them. */
function rows() {
  const each = (names, ...rest) => names.split(' ').map((name) => [name, ...rest]);
  const filter = random([2, 3, 2, 2]);
  const cube = random([2, 2, 2, 1, 2]);
  const bias = random([2]);
  const wide = random([4]);
  const window = {strides: [1, 2, 1, 1], padding: 'SAME', dilations: [1, 1, 1, 1], data_format: 'NHWC'};
  const box = {strides: [1, 1, 2, 2, 1], padding: 'VALID', dilations: [1, 1, 1, 1, 1], data_format: 'NDHWC'};
  const pool = {...window, ksize: [1, 2, 3, 1]};
  const pool3d = {...box, ksize: [1, 2, 2, 2, 1]};
  const dilation = {strides: [1, 2, 1, 1], rates: [1, 1, 2, 1], padding: 'SAME'};
  const element = random([2, 2, 2]);
  const dy = random([1, 2, 5, 2]);
  const dyWide = random([1, 2, 5, 4]);
  const dyCube = random([1, 2, 2, 2, 2]);
  const dyPool = random([1, 2, 2, 2, 1]);
  const grad = (f, at, flowing) => () => tf.grad(f)(at, flowing);
  const conv = (a, b) => tf.conv2d(a, b, [2, 1], 'same');
  const depthwise = (a, b) => tf.depthwiseConv2d(a, b, [2, 1], 'same');
  const conv3d = (a, b) => tf.conv3d(a, b, [1, 2, 2], 'valid');
  const dilate = (a, b) => tf.dilation2d(a, b, [2, 1], 'same', [1, 2]);
  const planes = tf.transpose(image, [0, 3, 1, 2]);
  const toPlanes = (t) => tf.transpose(t, [0, 3, 1, 2]);
  const z = tf.complex(x, y);
  const boxes = real([[0, 0, 1, 1], [0, 0.1, 1, 1.1], [0, 2, 1, 3], [0, 0.6, 1, 1.6]]);
  const picking = [boxes, real([0.5, 0.9, 0.3, 0.7]), int(4), real(0.5), real(0.4), real(0.5)];
  const sparse = int([[0, 1], [2, 0]]);
  const statistics = [bias, random([2]), random([2]), random([2], 0.5, 1)];
  const lrn = {depth_radius: 1, bias: float(2), alpha: float(0.5), beta: float(0.75)};
  const transform = [image, real([[1, 0.2, 0.5, 0, 1, -0.5, 0, 0]]), int([3, 4])];
  const warp = {interpolation: 'BILINEAR', fill_mode: 'CONSTANT'};
  const half = {half_pixel_centers: true};
  const square = random([1, 3, 3, 2]);
  const matrix = random([3, 2]);
  return [
    ...each('Abs Asinh Atan Ceil Cos Cosh Elu Erf Exp Expm1 Floor Identity IsFinite IsInf IsNan LogSoftmax Neg ' +
            'OnesLike Rank Reciprocal Relu Round Selu Shape Sigmoid Sign Sin Sinh Size Snapshot Softmax Softplus Square ' +
            'StopGradient Tan Tanh ZerosLike PlaceholderWithDefault', [x]),
    ...each('Acos Asin Atanh Log Log1p Rsqrt Sqrt', [unit]),
    ...each('Acosh Relu6', [large]),
    ['Step', [x], {alpha: float(0.25)}, () => tf.step(x, 0.25)],
    ['FlipLeftRight', [image], {}, () => tf.image.flipLeftRight(image)],
    ['RotateWithOffset', [image], {radians: float(0.7), fill_value: float(3), center: {list: {f: [0.4, 0.25]}}},
     () => tf.image.rotateWithOffset(image, 0.7, 3, [0.4, 0.25])],
    ...each('CheckNumerics PreventGradient FakeQuantWithMinMaxArgs', [x], {}, () => x),
    ['FakeQuantWithMinMaxVars', [x, real(-1), real(1)]], ['Print', [x, y], {}, () => x],
    ['Inv', [x], {}, () => x.reciprocal()], ['Rint', [x], {}, () => x.round()], ['Erfc', [x], {}, () => tf.sub(1, x.erf())],
    ['Softsign', [x], {}, () => x.div(x.abs().add(1))], ['L2Loss', [x], {}, () => x.square().sum().div(2)],
    ['LeakyRelu', [x], {alpha: float(0.1)}], ['Cast', [x], {DstT: 'DT_INT64'}], ['LogicalNot', [flags]],
    ...each('Add AddV2 AddN Atan2 Div FloorMod Greater GreaterEqual Less LessEqual Maximum Minimum Mod Mul Prelu ' +
            'RealDiv SquaredDifference Sub', [x, y]),
    ...each('Div Equal FloorDiv NotEqual', [ints, int([[2, 2, 2], [3, 3, -3]])]),
    ['BitwiseOr', [int([5]), int([3])], {}, () => int([7])], ['BitwiseXor', [int([5]), int([3])], {}, () => int([6])],
    ['BitwiseAnd', [int([5]), int([3])], {}, () => int([1])], ['Invert', [int([5])], {}, () => int([-6])],
    ...each('LogicalAnd LogicalOr', [flags, tf.tensor([true, true, false])]),
    ['Pow', [large, x]], ['DivNoNan', [x, real([0, 2, 3])]], ['ClipByValue', [x, real(-1), real(0.5)]],
    ['BiasAdd', [image, bias]], ['BiasAdd', [planes, bias], {data_format: 'NCHW'}, () => toPlanes(image.add(bias))],
    ['EluGrad', [y, x.elu()], {}, grad(tf.elu, x, y)], ['SelectV2', [flags, x, real(0)]],
    ['Select', [tf.tensor([true, false]), x, y], {}, () => tf.where([[true], [false]], x, y)],
    ['Complex', [x, y]], ...each('ComplexAbs FFT IFFT Imag Real', [z]),
    ['Angle', [z], {}, () => tf.atan2(y, x)], ['Conj', [z], {}, () => tf.complex(x, y.neg())],
    ['RFFT', [x, int([4])], {}, () => tf.spectral.rfft(x, 4)], ['IRFFT', [tf.spectral.rfft(x, 4), int([4])]],
    ...each('EuclideanNorm Max Mean Min Prod Sum', [x, int([-1])], {keep_dims: true}),
    ...each('All Any', [flags, int(0)]), ...each('ArgMax ArgMin', [x, int(1)]),
    ...each('Cumprod Cumsum', [x, int(1)], {exclusive: true, reverse: true}),
    ['MatMul', [x, y], {transpose_a: true}], ...each('BatchMatMul BatchMatMulV2', [x, y], {adj_y: true}),
    ['BatchMatMulV3', [x, matrix], {}, () => x.matMul(matrix)], ['Einsum', [x, y], {equation: 'ab,cb->ca'}],
    ['_FusedMatMul', [x, matrix, bias], {fused_ops: ['BiasAdd', 'LeakyRelu'], num_args: 1, leakyrelu_alpha: float(0.3)}],
    ...each('FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3', [image, ...statistics], {epsilon: float(0.1)}),
    ['LRN', [image], lrn],
    ['LRNGrad', [image, image, image], lrn, grad((t) => tf.localResponseNormalization(t, 1, 2, 0.5, 0.75), image, image)],

    ['IdentityN', [x, ints], {}, 2], ['ShapeN', [x, image], {}, () => [int(x.shape), int(image.shape)]],
    ['BroadcastArgs', [int([2, 1]), int([3])]], ['EnsureShape', [x], {shape: {shape: {dim: [{size: '-1'}, {size: '3'}]}}}, () => x],
    ['Diag', [bias], {}, () => tf.diag(bias)], ['Fill', [int([2, 2]), int(3)], {T: 'DT_INT32'}],
    ['LinSpace', [real(1), real(2), int(5)]], ['OneHot', [ints, int(3), real(2), real(-1)], {T: 'DT_FLOAT'}],
    ...each('Ones Zeros', [int([2])], {T: 'DT_FLOAT'}), ['Range', [int(5), int(0), int(-2)], {Tidx: 'DT_INT32'}],
    ['BroadcastTo', [bias, int([2, 2])]], ['ExpandDims', [x, int(-1)]], ['Reshape', [x, int([3, -1])]],
    ['Reverse', [x, tf.tensor([false, true])]], ['ReverseV2', [x, int([0])]], ['Slice', [x, int([0, 1]), int([-1, 2])]],
    ['Squeeze', [volume], {squeeze_dims: [0]}], ['Transpose', [image, int([3, 1, 0, 2])]],
    ['StridedSlice', [image, int([0, 0, 4, 1]), int([0, 0, 0, 2]), int([1, 1, -2, 1])], {ellipsis_mask: 2, end_mask: 4, shrink_axis_mask: 9},
     () => image.gather([4, 2, 0], 2).gather(1, 3).gather(0)],
    ['StridedSlice', [x, int([0, 0, 1]), int([0, 1, 3]), int([1, 1, 1])], {new_axis_mask: 1, begin_mask: 4}],
    ['Concat', [int(1), x, y]], ['ConcatV2', [x, y, x, int(0)], {N: 3}], ['Pack', [x, y], {axis: -1}],
    ['Split', [int(1), x], {num_split: 3}, 3], ['SplitV', [x, int([2, 1]), int(1)], {}, 2], ['Tile', [x, int([1, 2])]],
    ['Unpack', [x], {axis: 1}, 3], ['MatrixBandPart', [x, int(0), int(1)], {}, () => tf.linalg.bandPart(x, 0, 1)],
    ['Pad', [x, int([[1, 0], [0, 2]])]], ['PadV2', [x, int([[1, 0], [0, 2]]), real(7)]],
    ...['REFLECT', 'SYMMETRIC'].map((mode) => ['MirrorPad', [x, int([[1, 0], [0, 2]])], {mode}]),
    ['SpaceToBatchND', [image, int([2, 2]), int([[0, 0], [1, 0]])]],
    ['BatchToSpaceND', [random([4, 1, 2, 1]), int([2, 2]), int([[0, 0], [1, 0]])]],
    ['DepthToSpace', [dyWide], {block_size: 2, data_format: 'NHWC'}],
    ['SpaceToDepth', [tf.depthToSpace(dyWide, 2)], {block_size: 2}, () => dyWide],

    ['Gather', [x, int([1, 1, 0])]], ['GatherV2', [x, int([[2], [0]]), int(1)], {batch_dims: 1}], ['GatherNd', [x, int([[1, 2]])]],
    ['ScatterNd', [int([[2], [2]]), x, int([3, 3])]],
    ['TensorScatterUpdate', [random([2, 3]), int([[1, 2], [0, 0]]), bias]],  // TensorFlow.js overwrites this input.
    ['TensorScatterAdd', [x, int([[1], [0]]), y], {}, () => x.add(y.reverse(0))],
    ['UnsortedSegmentSum', [x, int([2, 0]), int(3)], {}, () => tf.unsortedSegmentSum(x, int([2, 0]), 3)],
    ['Bincount', [int([1, 1, 3, 0]), int(3), wide]], ['DenseBincount', [int([[1, 1], [2, 0]]), int(3), real([])], {binary_output: true}],
    ['InTopKV2', [x, int([0, 1]), int(2)], {}, () => tf.inTopKAsync(x, int([0, 1]), 2)],
    ...each('LowerBound UpperBound', [real([[1, 2, 2, 3]]), real([[2, 9]])]),
    ['TopKV2', [x, int(2)], {}, 2], ['TopK', [x], {k: 2}, () => Object.values(tf.topk(x, 2))],
    ['ListDiff', [int([1, 2, 3]), int([2])], {}, 2], ['Unique', [int([4, 1, 4])], {}, 2],
    ['UniqueV2', [int([[4, 1, 4]]), int([1])], {}, 2], ['Where', [flags]],
    ['SparseFillEmptyRows', [sparse, bias, int([3, 2]), real(9)], {}, 4], ['SparseReshape', [sparse, int([3, 2]), int([2, -1])], {}, 2],
    ...each('SparseSegmentMean SparseSegmentSum', [x, int([0, 1, 1]), int([0, 0, 2])]),
    ['SparseToDense', [sparse, int([3, 2]), bias, real(9)]],
    ['RaggedGather', [int([0, 1, 4]), wide, int([1, 0])], {OUTPUT_RAGGED_RANK: 1}, () => [int([0, 3, 4]), wide.gather([1, 2, 3, 0])]],
    ['RaggedRange', [int([0, 2]), int([2, 5]), int(1)], {}, () => [int([0, 2, 5]), int([0, 1, 2, 3, 4])]],
    ['RaggedTensorToTensor', [int([2, 3]), wide, real(9), int([0, 1, 4])], {row_partition_types: ['ROW_SPLITS']},
     () => tf.raggedTensorToTensor(int([2, 3]), wide, real(9), [int([0, 1, 4])], ['ROW_SPLITS'])],

    ['ResizeBilinear', [image, int([3, 7])], half], ['ResizeNearestNeighbor', [image, int([3, 7])], {align_corners: true}],
    ['ResizeBilinearGrad', [dy, square], {}, grad((t) => tf.image.resizeBilinear(t, [2, 5]), square, dy)],
    ['ResizeNearestNeighborGrad', [dy, int([4, 5])], {}, grad((t) => tf.image.resizeNearestNeighbor(t, [2, 5]), image, dy)],
    ['CropAndResize', [image, real([[0.1, 0.2, 0.9, 1.3]]), int([0]), int([2, 3])], {method: 'bilinear', extrapolation_value: float(5)}],
    ['ImageProjectiveTransformV3', [...transform, real(3)], warp],
    ['ImageProjectiveTransformV2', transform, warp, () => tf.image.transform(image, transform[1], 'bilinear', 'constant', 0, [3, 4])],
    ['NonMaxSuppressionV2', picking.slice(0, 4)], ['NonMaxSuppressionV3', picking.slice(0, 5)],
    ['NonMaxSuppressionV4', picking.slice(0, 5), {pad_to_max_output_size: true}, 2], ['NonMaxSuppressionV5', picking, {}, 2],

    ['Conv1D', [random([1, 5, 2]), element], {stride: 2, padding: 'SAME'}], ['Conv3D', [volume, cube], box],
    ...each('Conv2D DepthwiseConv2d DepthwiseConv2dNative', [image, filter], window),
    ['Conv2D', [image, filter], {...window, strides: [1, 1, 1, 1], dilations: [1, 2, 1, 1], padding: 'EXPLICIT', explicit_paddings: [0, 0, 1, 0, 2, 1, 0, 0]}],
    ['Conv2D', [planes, filter], {...window, strides: [1, 1, 2, 1], data_format: 'NCHW'}, () => toPlanes(conv(image, filter))],
    ['Conv2D', [image, filter.slice(0, [2, 3, 1, 2])], window, () => depthwise(image, filter.slice(0, [2, 3, 1, 2]).reshape([2, 3, 2, 1]))],
    ...['Relu', 'Relu6', 'Elu', 'Sigmoid'].map((f) => ['_FusedConv2D', [image, filter, bias], {...window, fused_ops: ['BiasAdd', f], num_args: 1}]),
    ['_FusedConv2D', [image, filter, bias, random([1, 1, 2])], {...window, fused_ops: ['BiasAdd', 'Prelu'], num_args: 2}],
    ['_FusedConv2D', [image, filter, bias], {...window, fused_ops: ['NoOp', 'Prelu'], num_args: 1}],
    ['_FusedConv3D', [volume, cube, bias], {...box, fused_ops: ['BiasAdd', 'Tanh']}, () => conv3d(volume, cube).add(bias).tanh()],
    ['FusedDepthwiseConv2dNative', [image, filter, wide], {...window, fused_ops: ['BiasAdd', 'Relu'], num_args: 1}],
    ['_FusedDepthwiseConv2dNative', [image, filter, wide], {...window, fused_ops: ['BiasAdd']}, () => depthwise(image, filter).add(wide)],
    ['Conv2DBackpropInput', [int(image.shape), filter, dy], window],
    ['Conv2DBackpropFilter', [image, int(filter.shape), dy], window, grad((t) => conv(image, t), filter, dy)],
    ['Conv3DBackpropInputV2', [int(volume.shape), cube, dyCube], box, grad((t) => conv3d(t, cube), volume, dyCube)],
    ['Conv3DBackpropFilterV2', [volume, int(cube.shape), dyCube], box, grad((t) => conv3d(volume, t), cube, dyCube)],
    ['DepthwiseConv2dNativeBackpropInput', [int(image.shape), filter, dyWide], window, grad((t) => depthwise(t, filter), image, dyWide)],
    ['DepthwiseConv2dNativeBackpropFilter', [image, int(filter.shape), dyWide], window, grad((t) => depthwise(image, t), filter, dyWide)],
    ...each('AvgPool MaxPool', [image], pool), ...each('AvgPool3D MaxPool3D', [volume], pool3d), ['MaxPoolWithArgmax', [image], pool, 2],
    ['AvgPoolGrad', [int(image.shape), dy], {...window, ksize: [1, 2, 1, 1]}, grad((t) => tf.avgPool(t, [2, 1], [2, 1], 'same'), image, dy)],
    ['MaxPoolGrad', [image, dy, dy], pool, grad((t) => tf.maxPool(t, [2, 3], [2, 1], 'same'), image, dy)],
    ['AvgPool3DGrad', [int(volume.shape), dyPool], pool3d, grad((t) => tf.avgPool3d(t, 2, [1, 2, 2], 'valid'), volume, dyPool)],
    ['MaxPool3DGrad', [volume, dyPool, dyPool], pool3d, grad((t) => tf.maxPool3d(t, 2, [1, 2, 2], 'valid'), volume, dyPool)],
    ['Dilation2D', [image, element], dilation],
    ['Dilation2DBackpropInput', [image, element, dy], dilation, grad((t) => dilate(t, element), image, dy)],
    ['Dilation2DBackpropFilter', [image, element, dy], dilation, grad((t) => dilate(image, t), element, dy)],
  ];
}

const base64 = (text) => Buffer.from(text).toString('base64');

function attribute(value) {
  if (Array.isArray(value)) return {list: typeof value[0] === 'string' ? {s: value.map(base64)} : {i: value.map(String)}};
  if (typeof value === 'string') return value.startsWith('DT_') ? {type: value} : {s: base64(value)};
  if (typeof value === 'number') return {i: String(value)};
  return typeof value === 'boolean' ? {b: value} : value;
}

/** The first `count` results of `node`, whose inputs are `operands`. */
async function execute(node, operands, count) {
  const names = operands.map((_, i) => `in${i}`);
  const nodes = [...names.map((name) => ({name, op: 'Placeholder'})), {...node, input: names}];
  const signature = {inputs: Object.fromEntries(names.map((name) => [name, {name}]))};
  const model = tf.loadGraphModelSync([{modelTopology: {node: nodes, versions: {}}, weightsManifest: [], signature}, new ArrayBuffer(0)]);
  const results = Array.from({length: count}, (_, i) => `${node.name}:${i}`);
  return model[/^(NonMax|Where|ListDiff)/.test(node.op) ? 'executeAsync' : 'execute'](operands, results);
}

async function everyOp() {
  const types = {float32: 'DT_FLOAT', int32: 'DT_INT32', bool: 'DT_BOOL'};
  const names = new Map(Object.entries(inputs).map(([name, tensor]) => [tensor, name]));
  const nodes = Object.entries(inputs).map(([name, {dtype}]) => ({name, op: 'Placeholder', attr: {dtype: {type: types[dtype]}}}));
  const constants = {};
  const nameOf = (tensor) => {
    if (!names.has(tensor)) {
      const name = `c${names.size}`;
      names.set(tensor, name);
      constants[name] = tensor;
      nodes.push({name, op: 'Const'});
    }
    return names.get(tensor);
  };
  const signature = {outputs: {}};
  const outputs = [];
  const expect = (name, tensor) => {
    signature.outputs[name] = {name};
    outputs.push(tensor);
  };
  for (const [op, operands, attributes = {}, answer = 1] of rows()) {
    const attr = Object.fromEntries(Object.entries(attributes).map(([key, value]) => [key, attribute(value)]));
    const node = {name: `${op}_${outputs.length}`, op, input: operands.map(nameOf), attr};
    nodes.push(node);
    const results = await (typeof answer === 'number' ? execute(node, operands, answer) : answer());
    [results].flat().forEach((result, i) => {
      if (result.dtype !== 'complex64') return expect(`${node.name}:${i}`, result);
      for (const [part, f] of [['Real', tf.real], ['Imag', tf.imag]]) {
        nodes.push({name: `${node.name}/${part}`, op: part, input: [node.name]});
        expect(`${node.name}/${part}`, f(result));
      }
    });
  }
  return {json: {modelTopology: {node: nodes}, signature}, constants, inputs, outputs};
}

module.exports = {everyOp};

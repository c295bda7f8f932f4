// Layers-models that use every layer class of TensorFlow.js between them, each as a branch of its own.

const tf = require('@tensorflow/tfjs');

const L = tf.layers;
const random = (shape) => tf.randomUniform(shape, -2, 2, 'float32', shape.length + shape.at(-1));
const chain = (x, ...layers) => layers.reduce((y, layer) => layer.apply(y), x);

/** `branches` gets a symbolic tensor for each of `inputs`. */
function functional(inputs, branches) {
  const symbols = Object.entries(inputs).map(([name, x]) => tf.input({name, shape: x.shape.slice(1), dtype: x.dtype}));
  return {inputs, model: tf.model({inputs: symbols, outputs: branches(...symbols).flat()})};
}

const activations = ['elu', 'gelu', 'hardSigmoid', 'logSoftmax', 'mish', 'relu', 'relu6', 'selu', 'sigmoid', 'softmax',
                     'softplus', 'softsign', 'swish', 'tanh'];

const vectors = () => functional({a: random([2, 4]), b: random([2, 3, 4]), ids: tf.tensor([[0, 2, 2], [1, 3, 0]], null, 'int32')}, (a, b, ids) => {
  const wide = L.rescaling({scale: 4, offset: 0.5}).apply(a);
  const other = L.dense({units: 4, useBias: false}).apply(a);
  return [
    ...activations.map((activation) => L.activation({activation}).apply(wide)),
    ...[L.reLU({maxValue: 1.5}), L.leakyReLU(), L.elu(), L.thresholdedReLU({theta: 0.5}), L.softmax(), L.prelu(),
        L.repeatVector({n: 2})].map((layer) => layer.apply(a)),
    chain(b, L.dropout({rate: 0.5}), L.spatialDropout1d({rate: 0.5}), L.gaussianNoise({stddev: 1}),
          L.gaussianDropout({rate: 0.5}), L.alphaDropout({rate: 0.5})),
    chain(b, L.permute({dims: [2, 1]}), L.flatten(), L.reshape({targetShape: [2, null]})),
    L.prelu({sharedAxes: [2]}).apply(b),
    L.softmax({axis: [1, 2]}).apply(b),
    L.layerNormalization({axis: 1}).apply(b),
    L.layerNormalization({axis: [1, 2], epsilon: 0.1}).apply(b),
    L.batchNormalization({scale: false}).apply(b),
    ...[L.add(), L.multiply(), L.average(), L.maximum(), L.minimum(), L.concatenate()].map((layer) => layer.apply([a, other, wide])),
    L.add().apply([b, a]),
    L.dot({axes: -1, normalize: true}).apply([a, other]),
    L.dot({axes: [2, 1]}).apply([b, a]),
    L.dot({axes: 1}).apply([b, L.dense({units: 2}).apply(b)]),
    ...['count', 'multiHot'].map((outputMode) => chain(ids, L.reshape({targetShape: [3]}), L.categoryEncoding({numTokens: 4, outputMode}))),
  ];
});

const images = () => functional({line: random([1, 7, 2]), image: random([1, 5, 6, 2]), volume: random([1, 3, 4, 4, 2])}, (line, image, volume) => {
  const first = {dataFormat: 'channelsFirst'};
  const planes = L.permute({dims: [3, 1, 2]}).apply(image);
  return [
    ...[L.conv1d({filters: 2, kernelSize: 2, dilationRate: 2, padding: 'same'}), L.maxPooling1d({poolSize: 3, strides: 2}),
        L.averagePooling1d({poolSize: 2, padding: 'same'}), L.globalMaxPooling1d(), L.globalAveragePooling1d({}),
    ].map((layer) => layer.apply(line)),
    ...[L.conv2d({filters: 2, kernelSize: [2, 3], strides: 2, padding: 'same', activation: 'softsign'}),
        L.depthwiseConv2d({kernelSize: 2, depthMultiplier: 2, strides: 2, activation: 'relu6'}),
        L.depthwiseConv2d({kernelSize: 3, dilationRate: 2, padding: 'same'}),
        L.separableConv2d({filters: 1, kernelSize: 2, dilationRate: 2}),
        L.conv2dTranspose({filters: 1, kernelSize: 3, strides: 2, padding: 'same'}),
        L.conv2dTranspose({filters: 1, kernelSize: [1, 3], strides: 2, activation: 'tanh'}),
        L.maxPooling2d({poolSize: 3, strides: 2, padding: 'same'}), L.averagePooling2d({poolSize: [2, 3]}),
        L.globalMaxPooling2d({}), L.zeroPadding2d({padding: [[0, 1], [2, 0]]}), L.cropping2D({cropping: [[1, 0], [2, 1]]}),
        L.upSampling2d({size: [1, 3]}), L.upSampling2d({interpolation: 'bilinear'}),
    ].map((layer) => layer.apply(image)),
    ...[L.conv2d({filters: 3, kernelSize: 3, ...first}), L.depthwiseConv2d({kernelSize: 3, ...first}),
        L.separableConv2d({filters: 3, kernelSize: 3, useBias: false, ...first}),
        L.conv2dTranspose({filters: 1, kernelSize: 2, ...first}), L.averagePooling2d({poolSize: 2, ...first}),
        L.globalAveragePooling2d(first), L.cropping2D({cropping: [[1, 0], [2, 1]], ...first}),
        L.upSampling2d({size: [2, 1], ...first}), L.flatten(first),
    ].map((layer) => layer.apply(planes)),
    ...[L.conv3d({filters: 2, kernelSize: 2, strides: [1, 2, 2], padding: 'same'}),
        L.conv3dTranspose({filters: 1, kernelSize: 2, strides: [1, 1, 2], padding: 'same'}),
        L.maxPooling3d({poolSize: 2}), L.averagePooling3d({poolSize: 2, padding: 'same'}),
        L.convLstm2d({filters: 1, kernelSize: 2, returnState: true}),
        L.convLstm2d({filters: 2, kernelSize: 2, padding: 'same', returnSequences: true, returnState: true, ...first}),
        L.timeDistributed({layer: L.conv2d({filters: 1, kernelSize: 3})}),
    ].map((layer) => layer.apply(volume)),
  ];
});

const sequences = () => functional({x: random([2, 4, 3]), state: random([2, 2])}, (x, state) => [
  L.simpleRNN({units: 2, activation: 'relu', goBackwards: true, returnSequences: true}).apply(x),
  L.gru({units: 2, recurrentActivation: 'sigmoid', useBias: false, returnState: true}).apply(x),
  L.lstm({units: 2, returnState: true}).apply(x, {initialState: [state, L.dense({units: 2}).apply(state)]}),
  L.rnn({cell: L.gruCell({units: 2})}).apply(x),
  L.rnn({cell: [L.lstmCell({units: 3}), L.simpleRNNCell({units: 2})], returnSequences: true}).apply(x),
  ...['concat', 'mul', 'ave', null].map((mergeMode) =>
      L.bidirectional({mergeMode, layer: L.simpleRNN({units: 2, returnSequences: mergeMode !== 'mul'})}).apply(x)),
  L.bidirectional({mergeMode: 'sum', layer: L.lstm({units: 2, returnState: true})}).apply(x),
]);

// A model of its own, since TensorFlow.js hands a mask on to whichever layer it runs next.
const masks = () => functional({tokens: tf.tensor([[0, 2, 0, 1], [3, 1, 0, 0]], null, 'int32')}, (tokens) => {
  const embedded = L.embedding({inputDim: 4, outputDim: 3, maskZero: true}).apply(tokens);
  const both = L.bidirectional({layer: L.gru({units: 2, returnSequences: true})}).apply(embedded);
  return [both, chain(both, L.dense({units: 2}), L.lstm({units: 2}))];
});

function sequential() {
  const layers = [L.masking({inputShape: [null, 2], maskValue: -1, name: 'first'}), L.simpleRNN({units: 2})];
  return {model: tf.sequential({layers}), inputs: {first_input: tf.tensor([[[1, -1], [-1, -1], [2, 0], [-1, -1]]])}};
}

function nested() {
  const tower = tf.sequential({layers: [L.dense({units: 3, inputShape: [4], activation: 'tanh'}), L.batchNormalization()]});
  const head = functional({p: random([1, 3]), q: random([1, 3])}, (p, q) => [L.multiply().apply([p, q]), L.dense({units: 1}).apply(q)]).model;
  const shared = L.dense({units: 3, name: 'shared'});
  const made = functional({left: random([2, 4]), right: random([2, 1, 4]).reshape([2, 4]).reverse()}, (left, right) => {
    const [product, score] = head.apply([tower.apply(left), tower.apply(right)]);
    return [score, chain(product, shared, shared)];
  });
  return {...made, differentiable: true};
}

module.exports = {vectors, images, sequences, masks, sequential, nested};

// Writes tfjs_numbers.safetensors: TensorFlow.js's nine losses and their gradients, with weights, under its default
// reduction, which PyTorch lacks. Run it in this folder, with the npm package @tensorflow/tfjs.

const {writeFileSync} = require('node:fs');
const tf = require('@tensorflow/tfjs');

const x = tf.tensor([[0.2, 0.9, 0.6], [0.7, 0.1, 0.4], [0.3, 0.8, 0.95]]);
const t = tf.tensor([[0, 1, 0], [0, 0, 1], [1, 0, 0]]);
const weights = tf.tensor([0.5, 0, 2]);
const losses = [
  (p) => tf.losses.computeWeightedLoss(p, weights),
  (p) => tf.losses.absoluteDifference(t, p, weights),
  (p) => tf.losses.meanSquaredError(t, p, weights),
  (p) => tf.losses.huberLoss(t, p, weights, 0.5),
  (p) => tf.losses.hingeLoss(t, tf.mul(p, 2), weights),
  (p) => tf.losses.logLoss(t, p, weights, 0.01),
  (p) => tf.losses.cosineDistance(t, p, 1, tf.expandDims(weights, 1)),
  (p) => tf.losses.sigmoidCrossEntropy(t, p, weights, 0.2),
  (p) => tf.losses.softmaxCrossEntropy(t, p, weights, 0.2),
];
const results = losses.map((loss) => tf.valueAndGrad(loss)(x));
const tensors = {x, t, weights, y: tf.stack(results.map((r) => r.value)), dx: tf.stack(results.map((r) => r.grad))};

const header = {__metadata__: {tfjs: tf.version_core}};
let data = Buffer.alloc(0);
for (const [name, tensor] of Object.entries(tensors)) {
  header[name] = {dtype: 'F32', shape: tensor.shape, data_offsets: [data.length, data.length + 4 * tensor.size]};
  data = Buffer.concat([data, Buffer.from(Float32Array.from(tensor.dataSync()).buffer)]);
}
const text = Buffer.from(JSON.stringify(header));
const length = Buffer.from(BigUint64Array.of(BigInt(text.length)).buffer);
writeFileSync('tfjs_numbers.safetensors', Buffer.concat([length, text, data]));

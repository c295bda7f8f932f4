// What the scripts that run TensorFlow.js share: its models and safetensors files, on disk.

const fs = require('fs');
const path = require('path');
const tf = require('@tensorflow/tfjs');

const arrayBuffer = (bytes) => new Uint8Array(bytes).buffer;

/** A layers-model or a graph-model. */
async function loadModel(file) {
  const json = JSON.parse(fs.readFileSync(file, 'utf8'));
  const shard = (name) => fs.readFileSync(path.join(path.dirname(file), name));
  const artifacts = await tf.io.getModelArtifactsForJSON(json, async (groups) => [
    groups.flatMap((group) => group.weights),
    arrayBuffer(Buffer.concat(groups.flatMap((group) => group.paths.map(shard)))),
  ]);
  return (json.modelTopology.node ? tf.loadGraphModel : tf.loadLayersModel)({load: async () => artifacts});
}

const dtypes = [
  {name: 'F32', dtype: 'float32', array: Float32Array},
  {name: 'I32', dtype: 'int32', array: Int32Array},
  {name: 'BOOL', dtype: 'bool', array: Uint8Array},
];

/** A safetensors file, as an object of tensors. */
function readTensors(file) {
  const bytes = fs.readFileSync(file);
  const start = 8 + Number(bytes.readBigUInt64LE());
  const {__metadata__, ...header} = JSON.parse(bytes.subarray(8, start));
  return Object.fromEntries(Object.entries(header).map(([name, entry]) => {
    const type = dtypes.find((known) => known.name === entry.dtype);
    const data = arrayBuffer(bytes.subarray(start).subarray(...entry.data_offsets));
    return [name, tf.tensor(new type.array(data), entry.shape, type.dtype)];
  }));
}

function writeTensors(file, tensors) {
  const header = {};
  let end = 0;
  const data = Object.entries(tensors).map(([name, tensor]) => {
    const type = dtypes.find((known) => known.dtype === tensor.dtype);
    const bytes = Buffer.from(type.array.from(tensor.dataSync()).buffer);
    header[name] = {dtype: type.name, shape: tensor.shape, data_offsets: [end, end += bytes.length]};
    return bytes;
  });
  const text = Buffer.from(JSON.stringify(header));
  const length = Buffer.from(BigUint64Array.of(BigInt(text.length)).buffer);
  fs.writeFileSync(file, Buffer.concat([length, text, ...data]));
}

/** The outputs for `inputs`, an object of tensors, as a list. */
function predict(model, inputs) {
  if (model instanceof tf.GraphModel) return [model.execute(inputs)].flat();
  return [model.predict(model.inputs.length > 1 ? model.inputNames.map((name) => inputs[name]) : Object.values(inputs))].flat();
}

module.exports = {loadModel, readTensors, writeTensors, predict};

// Writes cases/: small models, and in numbers.safetensors their inputs and what TensorFlow.js gives for them.
//
//     npm install --prefix DIR @tensorflow/tfjs@4.22.0
//     NODE_PATH=DIR/node_modules node test/tfjs/make_cases.js

const fs = require('fs');
const path = require('path');
const tf = require('@tensorflow/tfjs');
const {loadModel, writeTensors, predict} = require('./files.js');
const layersModels = require('./layers_models.js');
const {everyOp} = require('./graph_model.js');

const prefixed = (prefix, tensors) => Object.fromEntries(Object.entries(tensors).map(([k, v]) => [prefix + k, v]));

/** Gives the path of the model.json. Its options that only matter in training are left out, for size. */
function writeModel(name, json, weights, bytes) {
  const folder = path.join(__dirname, 'cases', name);
  fs.mkdirSync(folder, {recursive: true});
  const brief = (key, value) => /_(initializer|regularizer|constraint)$/.test(key) ? undefined : value;
  const text = JSON.stringify({...json, weightsManifest: [{paths: ['weights.bin'], weights}]}, brief);
  fs.writeFileSync(path.join(folder, 'model.json'), text + '\n');
  fs.writeFileSync(path.join(folder, 'weights.bin'), Buffer.from(bytes));
  return path.join(folder, 'model.json');
}

function writeNumbers(file, inputs, outputs, gradients = {}) {
  writeTensors(path.join(path.dirname(file), 'numbers.safetensors'),
               {...prefixed('in/', inputs), ...prefixed('out/', outputs), ...prefixed('grad/', gradients)});
}

/** Of the sum over the outputs of the mean square. */
function gradientsOf(model, inputs) {
  const loss = () => tf.addN(model.apply(model.inputNames.map((name) => inputs[name])).map((y) => y.square().mean()));
  const {grads} = tf.variableGrads(loss, model.trainableWeights.map((weight) => weight.read()));
  return Object.fromEntries(model.trainableWeights.map((weight) => [weight.originalName, grads[weight.name]]));
}

async function main() {
  for (const [name, make] of Object.entries(layersModels)) {
    const {model, inputs, differentiable} = make();
    model.weights.forEach((weight, i) => {
      const least = weight.name.includes('variance') ? 0.1 : -0.7;
      weight.write(tf.randomUniform(weight.shape, least, 0.7, 'float32', 100 + i));
    });
    let file;
    await model.save(tf.io.withSaveHandler(async ({modelTopology, weightSpecs, weightData}) => {
      file = writeModel(name, {modelTopology}, weightSpecs, weightData);
      return {};
    }));
    writeNumbers(file, inputs, predict(await loadModel(file), inputs), differentiable ? gradientsOf(model, inputs) : {});
  }
  const {json, constants, inputs, outputs} = await everyOp();
  const {data, specs} = await tf.io.encodeWeights(constants);
  writeNumbers(writeModel('ops', json, specs, data), inputs, outputs);
}

main();

// Checks that TensorFlow.js loads what Reel saves, and gives the same outputs.
//
//     REEL_TEST_KEEP=SAVED build/test/reel-tests '[tfjs]~[vulkan]'
//     NODE_PATH=DIR/node_modules node test/tfjs/check_saved.js SAVED

const fs = require('fs');
const path = require('path');
const {loadModel, readTensors, predict} = require('./files.js');

async function check(folder) {
  const numbers = Object.entries(readTensors(path.join(folder, 'numbers.safetensors')));
  const part = (prefix) => Object.fromEntries(
      numbers.filter(([name]) => name.startsWith(prefix)).map(([name, x]) => [name.slice(prefix.length), x]));
  const outputs = predict(await loadModel(path.join(folder, 'model.json')), part('in/'));
  for (const [i, expected] of Object.entries(part('out/'))) {
    if (`${outputs[i].shape}` !== `${expected.shape}`) throw new Error(`output ${i} has shape ${outputs[i].shape}`);
    const error = outputs[i].sub(expected).abs().max().arraySync();
    if (!(error <= 1e-4 * (1 + expected.abs().max().arraySync()))) throw new Error(`output ${i} is off by ${error}`);
  }
}

async function main(saved) {
  const names = fs.readdirSync(saved);
  let passed = 0;
  for (const name of names)
    await check(path.join(saved, name)).then(() => ++passed, (error) => console.log(`${name}: ${error.message}`));
  console.log(`${passed} of ${names.length} models agree`);
  process.exitCode = passed > 0 && passed === names.length ? 0 : 1;
}

main(process.argv[2]);

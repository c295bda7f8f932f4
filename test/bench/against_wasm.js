// Compares Reel's CPU inference with TensorFlow.js's wasm backend. The two take turns on the same input.
//
//     npm install --prefix DIR @tensorflow/tfjs@4.22.0 @tensorflow/tfjs-backend-wasm@4.22.0
//     NODE_PATH=DIR/node_modules node test/bench/against_wasm.js build/test/reel-bench-model MODEL.json...
//
// Under Node the wasm backend has SIMD and one thread, so Reel is timed with one thread too, and with all.

const {execFileSync} = require('child_process');
const fs = require('fs');
const os = require('os');
const path = require('path');
const tf = require('@tensorflow/tfjs');
require('@tensorflow/tfjs-backend-wasm');
const {loadModel, writeTensors, predict} = require('../tfjs/files.js');

const rounds = 5;
const seconds = 0.5;
const median = (values) => [...values].sort((a, b) => a - b)[values.length >> 1];

/** Pixels: bytes for an integer input, else from 0 to 1. A size that is free is 1. */
function inputsOf(model) {
  return Object.fromEntries(model.inputs.map(({name, shape, dtype}) => [
    name,
    tf.randomUniform(shape.map((size) => Math.max(size, 1)), 0, dtype === 'int32' ? 256 : 1, dtype, 1),
  ]));
}

function timeWasm(model, inputs) {
  const infer = () => tf.tidy(
      () => predict(model, inputs).reduce((sum, y) => y.dataSync().reduce((s, v) => s + v * v, sum), 0));
  const check = infer();
  const times = [];
  for (let left = seconds * 1000; times.length < 3 || left > 0; left -= times.at(-1)) {
    const start = performance.now();
    infer();
    times.push(performance.now() - start);
  }
  return {ms: median(times), check};
}

async function compare(program, file, inputFile) {
  const model = await loadModel(file);
  const inputs = inputsOf(model);
  writeTensors(inputFile, inputs);
  const timeReel = (threads) => JSON.parse(execFileSync(
      program, [file, inputFile, 'cpu', seconds], {env: {...process.env, REEL_THREADS: threads}}));
  const all = os.availableParallelism();
  const results = Array.from({length: rounds}, () => [timeWasm(model, inputs), timeReel(1), timeReel(all)]);
  const [theirs, ours] = results[0].map((result) => result.check);
  if (!(Math.abs(ours - theirs) <= 1e-3 * theirs)) throw new Error(`${file}: the outputs differ: ${ours}, ${theirs}`);
  const [wasm, one, many] = [0, 1, 2].map((i) => median(results.map((round) => round[i].ms)));
  const versus = (ms) => `${ms.toFixed(2)} ms (${(wasm / ms).toFixed(2)} times as fast)`;
  console.log(`${file}: wasm ${wasm.toFixed(2)} ms; Reel ${versus(one)}, with ${all} threads ${versus(many)}`);
}

async function main([program, ...files]) {
  if (files.length === 0) throw new Error('usage: against_wasm.js REEL-BENCH-MODEL MODEL.json...');
  if (!await tf.setBackend('wasm')) throw new Error('the wasm backend did not start');
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'reel-bench-'));
  try {
    for (const file of files) await compare(program, file, path.join(folder, 'input.safetensors'));
  } finally {
    fs.rmSync(folder, {recursive: true});
  }
}

main(process.argv.slice(2));

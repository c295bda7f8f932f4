// Fine-tunes an ONNX classifier from C, and saves it.
// Usage: train-from-c MODEL.onnx DATA.npz TUNED.onnx, where the data has inputs "x" and integer labels "y".

#include <stdio.h>
#include <stdlib.h>

#include <reel/c.h>

static void check(reel_status status) {
  if (status == REEL_OK) return;
  fprintf(stderr, "train-from-c: %s\n", reel_last_error());
  exit(1);
}

/// Prints the scores of the first sample.
static void show_scores(const reel_model* model, reel_tensor* x) {
  reel_tensor* output = NULL;
  check(reel_model_run(model, &x, 1, &output, 1));

  const int64_t* shape = NULL;
  size_t rank = 0;
  int64_t size = 0;
  check(reel_tensor_shape(output, &shape, &rank));
  check(reel_tensor_size(output, &size));
  float* scores = malloc((size_t)size * sizeof(float));
  check(reel_tensor_read(output, REEL_FLOAT32, scores, (size_t)size * sizeof(float)));
  for (int64_t i = 0; size > 0 && rank > 0 && i < shape[rank - 1]; ++i) printf("%.2f ", scores[i]);
  printf("\n");
  free(scores);
  reel_tensor_release(output);
}

int main(int argc, char** argv) {
  if (argc != 4) {
    fprintf(stderr, "usage: train-from-c MODEL.onnx DATA.npz TUNED.onnx\n");
    return 2;
  }
  reel_device* device = NULL;
  check(reel_device_open("best", NULL, &device));
  const reel_model_options loading = {.struct_size = sizeof loading, .device = device};
  reel_model* model = NULL;
  check(reel_model_load_onnx(argv[1], &loading, &model));

  reel_named_tensors* data = NULL;
  reel_tensor* x = NULL;
  reel_tensor* y = NULL;
  check(reel_named_tensors_load(device, argv[2], &data));
  check(reel_named_tensors_get(data, "x", &x));
  check(reel_named_tensors_get(data, "y", &y));

  const reel_trainer_options training = {.struct_size = sizeof training,
                                         .loss = REEL_LOSS_CROSS_ENTROPY,
                                         .optimizer = REEL_OPTIMIZER_ADAM,
                                         .learning_rate = 0.02};
  reel_trainer* trainer = NULL;
  check(reel_trainer_create(model, &training, &trainer));
  double loss = 0;
  for (int step = 0; step < 200; ++step) check(reel_trainer_step(trainer, &x, 1, y, &loss));
  check(reel_model_save(model, argv[3]));
  printf("loss %.3f\n", loss);
  show_scores(model, x);

  reel_trainer_release(trainer);
  reel_tensor_release(y);
  reel_tensor_release(x);
  reel_named_tensors_release(data);
  reel_model_release(model);
  reel_device_release(device);
  return 0;
}

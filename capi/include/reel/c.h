#ifndef REEL_C_H
#define REEL_C_H

// Reel for C99, and for any language that can call it: the library reel-c. Its ABI is promised.
//
// - A function that gives a `reel_status` writes its results only if that is `REEL_OK`.
// - Each handle that you get is yours to release, once, in any order. Releasing NULL does nothing.
// - A NULL device is the shared CPU device, and NULL options of a device or a model are the defaults. Any
//   other NULL is an error, but for an array of length 0.
// - Zero a struct of options, set its `struct_size`, and then the members that you need.
// - Text and paths are UTF-8. Text that a handle gives lasts as long as the handle.

#include <stddef.h>
#include <stdint.h>

#if defined(_WIN32) && defined(REEL_EXPORTING)
#define REEL_C_API __declspec(dllexport)
#elif defined(__GNUC__) && defined(REEL_EXPORTING)
#define REEL_C_API __attribute__((visibility("default")))
#else
#define REEL_C_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using, performance-enum-size): this is C.

// ---- Errors ----

/// One of the values below. Later releases may add more.
typedef int32_t reel_status;
enum {
  REEL_OK = 0,
  REEL_INVALID_ARGUMENT = 1,
  REEL_FILE_ERROR = 2,
  REEL_OUT_OF_MEMORY = 3,
  REEL_DEVICE_ERROR = 4,
  /// The device and its tensors stay unusable.
  REEL_DEVICE_LOST = 5,
  REEL_GRADIENT_ERROR = 6,
  REEL_OTHER_ERROR = 7
};

/// The cause of this thread's last failure, until its next one. Never NULL.
REEL_C_API const char* reel_last_error(void);
/// The library's version, as "major.minor.patch".
REEL_C_API const char* reel_version(void);
/// Restarts this thread's random numbers, such as those of dropout.
REEL_C_API void reel_seed(uint64_t seed);

// ---- Devices ----

/// Where tensors live and models run. Any thread may use one.
typedef struct reel_device reel_device;

/// All members are for a CPU. Any that is not 0 gives a device of its own.
typedef struct reel_device_options {
  size_t struct_size;
  /// The most threads that a kernel uses; 0 for all cores.
  int64_t threads;
  /// If not 0, the device takes this much memory when it opens, and never more. With one thread it is then a
  /// real-time device.
  int64_t arena_bytes;
  /// The most memory for packed weights; -1 for none, and 0 for the default, which in an arena is none.
  int64_t weight_cache_bytes;
} reel_device_options;

/// `name` is "cpu", "vulkan", "vulkan:N" or "best".
REEL_C_API reel_status reel_device_open(const char* name, const reel_device_options* options,
                                        reel_device** device);
/// It stays open for its tensors and models.
REEL_C_API void reel_device_release(reel_device* device);
/// Such as "cpu" or "vulkan:0".
REEL_C_API reel_status reel_device_name(const reel_device* device, const char** name);
/// The hardware, in words.
REEL_C_API reel_status reel_device_description(const reel_device* device, const char** description);
/// Waits for its work, and reports any error in it.
REEL_C_API reel_status reel_device_synchronize(const reel_device* device);
/// The bytes that are in use, and those that are free and kept for reuse. An arena must hold their sum.
REEL_C_API reel_status reel_device_memory(const reel_device* device, int64_t* live_bytes,
                                          int64_t* cached_bytes);

// ---- Tensors ----

/// An immutable array of up to 8 axes. Any thread may use one.
typedef struct reel_tensor reel_tensor;

/// One of the values below.
typedef int32_t reel_dtype;
enum {
  /// One byte, which is 0 or 1.
  REEL_BOOL = 1,
  REEL_UINT8 = 2,
  REEL_INT32 = 3,
  REEL_INT64 = 4,
  REEL_FLOAT16 = 5,
  REEL_BFLOAT16 = 6,
  REEL_FLOAT32 = 7,
  REEL_FLOAT64 = 8,
  REEL_COMPLEX64 = 9,
  REEL_COMPLEX128 = 10
};

/// A copy of the row-major elements at `data`. `bytes` must be their size.
REEL_C_API reel_status reel_tensor_create(const reel_device* device, reel_dtype dtype, const int64_t* shape,
                                          size_t rank, const void* data, size_t bytes, reel_tensor** tensor);
/// The same without a copy, on a CPU. The elements must be aligned, stay unchanged while a call uses them,
/// and outlive the tensor and what shares them: its views, and the outputs of a model that passes it through.
REEL_C_API reel_status reel_tensor_borrow(const reel_device* device, reel_dtype dtype, const int64_t* shape,
                                          size_t rank, const void* data, size_t bytes, reel_tensor** tensor);
/// Frees the elements, unless another tensor shares them.
REEL_C_API void reel_tensor_release(reel_tensor* tensor);

/// The type of its elements.
REEL_C_API reel_status reel_tensor_dtype(const reel_tensor* tensor, reel_dtype* dtype);
/// Its sizes, which last as long as the handle, and their number.
REEL_C_API reel_status reel_tensor_shape(const reel_tensor* tensor, const int64_t** shape, size_t* rank);
/// The number of its elements.
REEL_C_API reel_status reel_tensor_size(const reel_tensor* tensor, int64_t* size);
/// Writes its elements, row-major and converted to `dtype`. `bytes` must be their size. It waits for a GPU.
REEL_C_API reel_status reel_tensor_read(const reel_tensor* tensor, reel_dtype dtype, void* data,
                                        size_t bytes);

/// The same elements on `device`.
REEL_C_API reel_status reel_tensor_to(const reel_tensor* tensor, const reel_device* device,
                                      reel_tensor** result);
/// The elements converted to `dtype`.
REEL_C_API reel_status reel_tensor_cast(const reel_tensor* tensor, reel_dtype dtype, reel_tensor** result);
/// The elements in another shape, one of whose sizes may be -1. It is a view where it can be.
REEL_C_API reel_status reel_tensor_reshape(const reel_tensor* tensor, const int64_t* shape, size_t rank,
                                           reel_tensor** result);
/// A view whose axis i is axis `order[i]` of the tensor.
REEL_C_API reel_status reel_tensor_transpose(const reel_tensor* tensor, const int64_t* order, size_t rank,
                                             reel_tensor** result);

// ---- DLPack ----

/// Those of <dlpack/dlpack.h>, which only their users need.
struct DLManagedTensorVersioned;
struct DLManagedTensor;

/// Shares a tensor as DLPack 1, in host memory and read-only, until its `deleter` is called. One that is on a
/// GPU, or runs backward, is copied.
REEL_C_API reel_status reel_tensor_to_dlpack(const reel_tensor* tensor,
                                             struct DLManagedTensorVersioned** managed);
/// A tensor over the host memory of `managed`, with any strides; on a GPU, a copy. If this succeeds, Reel
/// calls the `deleter` when it is done with that memory, on whichever thread that is.
REEL_C_API reel_status reel_tensor_from_dlpack(const reel_device* device,
                                               struct DLManagedTensorVersioned* managed,
                                               reel_tensor** tensor);
/// The same two for DLPack before version 1, which cannot say that the elements must not be written.
REEL_C_API reel_status reel_tensor_to_legacy_dlpack(const reel_tensor* tensor,
                                                    struct DLManagedTensor** managed);
REEL_C_API reel_status reel_tensor_from_legacy_dlpack(const reel_device* device,
                                                      struct DLManagedTensor* managed, reel_tensor** tensor);

// ---- Named tensors ----

/// Tensors by name, such as the contents of a file or the weights of a model. One thread at a time may change
/// it.
typedef struct reel_named_tensors reel_named_tensors;

/// An empty one.
REEL_C_API reel_status reel_named_tensors_create(reel_named_tensors** tensors);
/// Those in a safetensors, .npz, .npy, IDX, PNG or JPEG file. The last four hold one, whose name is "".
REEL_C_API reel_status reel_named_tensors_load(const reel_device* device, const char* path,
                                               reel_named_tensors** tensors);
/// The same from a file's bytes, which are not needed afterwards.
REEL_C_API reel_status reel_named_tensors_load_from_memory(const reel_device* device, const void* data,
                                                           size_t bytes, reel_named_tensors** tensors);
/// Writes them as the extension says: .safetensors, .npz or .npy. The file is replaced whole or not at all.
REEL_C_API reel_status reel_named_tensors_save(const reel_named_tensors* tensors, const char* path);
/// The tensors that were taken from it stay.
REEL_C_API void reel_named_tensors_release(reel_named_tensors* tensors);
/// How many there are.
REEL_C_API reel_status reel_named_tensors_count(const reel_named_tensors* tensors, size_t* count);
/// The names are in the order of `strcmp`.
REEL_C_API reel_status reel_named_tensors_name(const reel_named_tensors* tensors, size_t index,
                                               const char** name);
/// A new handle to one of them.
REEL_C_API reel_status reel_named_tensors_get(const reel_named_tensors* tensors, const char* name,
                                              reel_tensor** tensor);
/// Adds or replaces one. Your handle stays yours.
REEL_C_API reel_status reel_named_tensors_set(reel_named_tensors* tensors, const char* name,
                                              const reel_tensor* tensor);

// ---- Models ----

/// An ONNX or TensorFlow.js model. Threads may run one at the same time, unless it has stateful layers.
typedef struct reel_model reel_model;

/// One of the values below: how products and convolutions may be computed.
typedef int32_t reel_precision;
enum {
  REEL_PRECISION_STANDARD = 0,
  REEL_PRECISION_EXACT = 1,
  REEL_PRECISION_BFLOAT16 = 2,
  REEL_PRECISION_FLOAT16 = 3
};

/// How a model is loaded.
typedef struct reel_model_options {
  size_t struct_size;
  /// Where its weights go, and where it runs.
  const reel_device* device;
  /// The names of the values that it gives in place of its own outputs.
  const char* const* outputs;
  size_t output_count;
  /// The names of the values that it takes as its first inputs.
  const char* const* inputs;
  size_t input_count;
  /// For running and for training, which with float16 scales its loss.
  reel_precision precision;
  /// Must be 0.
  int32_t reserved;
} reel_model_options;

/// A weight file of a TensorFlow.js model, under the name that its model.json has for it.
typedef struct reel_shard {
  const char* name;
  const void* data;
  size_t bytes;
} reel_shard;

/// Reads an .onnx file, with any external data beside it.
REEL_C_API reel_status reel_model_load_onnx(const char* path, const reel_model_options* options,
                                            reel_model** model);
/// The same from the bytes of one without external data, which are not needed afterwards.
REEL_C_API reel_status reel_model_load_onnx_from_memory(const void* data, size_t bytes,
                                                        const reel_model_options* options,
                                                        reel_model** model);
/// Reads a model.json, and the shards beside it.
REEL_C_API reel_status reel_model_load_tfjs(const char* path, const reel_model_options* options,
                                            reel_model** model);
/// The same from the bytes of those files.
REEL_C_API reel_status reel_model_load_tfjs_from_memory(const void* json, size_t bytes,
                                                        const reel_shard* shards, size_t shard_count,
                                                        const reel_model_options* options,
                                                        reel_model** model);
/// Writes it with its present weights, in the format that it was loaded from.
REEL_C_API reel_status reel_model_save(const reel_model* model, const char* path);
/// It stays for its trainers.
REEL_C_API void reel_model_release(reel_model* model);

/// How many tensors it takes.
REEL_C_API reel_status reel_model_input_count(const reel_model* model, size_t* count);
/// How many it gives.
REEL_C_API reel_status reel_model_output_count(const reel_model* model, size_t* count);
/// The name of one that it takes.
REEL_C_API reel_status reel_model_input_name(const reel_model* model, size_t index, const char** name);
/// The name of one that it gives.
REEL_C_API reel_status reel_model_output_name(const reel_model* model, size_t index, const char** name);
/// 0 if the file does not say.
REEL_C_API reel_status reel_model_input_dtype(const reel_model* model, size_t index, reel_dtype* dtype);
/// The sizes, with -1 for a free one, last as long as the handle. They are NULL if even the rank is free.
REEL_C_API reel_status reel_model_input_shape(const reel_model* model, size_t index, const int64_t** shape,
                                              size_t* rank);

/// Runs it in inference mode, and gives a new handle for each output. The inputs may be on any device.
REEL_C_API reel_status reel_model_run(const reel_model* model, reel_tensor* const* inputs, size_t input_count,
                                      reel_tensor** outputs, size_t output_count);
/// Makes any stateful recurrent layers start from zeros again.
REEL_C_API reel_status reel_model_reset_states(reel_model* model);

/// Its weights and buffers as they are now.
REEL_C_API reel_status reel_model_state(const reel_model* model, reel_named_tensors** state);
/// Replaces them. If any is missing, unexpected or misshapen, nothing changes.
REEL_C_API reel_status reel_model_load_state(reel_model* model, const reel_named_tensors* state);
/// Freezes or thaws the parameters whose names start with `prefix`, of which there must be one.
REEL_C_API reel_status reel_model_set_trainable(reel_model* model, const char* prefix, int32_t trainable);

// ---- Training ----

/// A model with a loss and an optimizer. One thread at a time may use it.
typedef struct reel_trainer reel_trainer;

/// One of the values below. The target has the prediction's shape, unless it says otherwise.
typedef int32_t reel_loss;
enum {
  REEL_LOSS_MEAN_SQUARED_ERROR = 1,
  REEL_LOSS_MEAN_ABSOLUTE_ERROR = 2,
  REEL_LOSS_HUBER = 3,
  /// Of logits `[..., classes]`, and integer labels `[...]`.
  REEL_LOSS_CROSS_ENTROPY = 4,
  /// Of logits, and probabilities over the last axis.
  REEL_LOSS_SOFTMAX_CROSS_ENTROPY = 5,
  /// Of logits, and labels from 0 to 1.
  REEL_LOSS_SIGMOID_CROSS_ENTROPY = 6,
  /// Of probabilities, and labels from 0 to 1.
  REEL_LOSS_LOG = 7
};

/// One of the values below. Their formulas and other settings are PyTorch's.
typedef int32_t reel_optimizer;
enum {
  REEL_OPTIMIZER_SGD = 1,
  REEL_OPTIMIZER_ADAM = 2,
  REEL_OPTIMIZER_ADAMW = 3,
  REEL_OPTIMIZER_RMSPROP = 4
};

/// The loss, the optimizer and the learning rate must be set.
typedef struct reel_trainer_options {
  size_t struct_size;
  /// Which of the model's outputs is the prediction.
  size_t output;
  reel_loss loss;
  reel_optimizer optimizer;
  double learning_rate;
  /// 0 for none, with AdamW too.
  double weight_decay;
  /// For SGD and RMSprop.
  double momentum;
  /// If not 0, gradients with a greater norm are scaled down to it.
  double clip_norm;
} reel_trainer_options;

/// It trains the model's own weights, so `reel_model_run` and `reel_model_save` see each step. Those of 16
/// bits become float32, unless they are frozen.
REEL_C_API reel_status reel_trainer_create(reel_model* model, const reel_trainer_options* options,
                                           reel_trainer** trainer);
/// The model keeps its weights.
REEL_C_API void reel_trainer_release(reel_trainer* trainer);
/// Runs the model in training mode, and takes one step. `loss` gets the mean loss before it; that waits for a
/// GPU, so it may be NULL.
REEL_C_API reel_status reel_trainer_step(reel_trainer* trainer, reel_tensor* const* inputs,
                                         size_t input_count, const reel_tensor* target, double* loss);
/// For the steps to come.
REEL_C_API reel_status reel_trainer_set_learning_rate(reel_trainer* trainer, double learning_rate);
/// Writes the weights, the optimizer's state and that of this thread's random numbers, whole or not at all.
REEL_C_API reel_status reel_trainer_save_checkpoint(reel_trainer* trainer, const char* path);
/// Puts them back. If the file does not fit, nothing changes.
REEL_C_API reel_status reel_trainer_load_checkpoint(reel_trainer* trainer, const char* path);

// NOLINTEND(modernize-use-using, performance-enum-size)

#ifdef __cplusplus
}
#endif

#endif

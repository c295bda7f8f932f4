#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include <reel/backend.hpp>
#include <reel/detail/short_list.hpp>

#include "model.hpp"

namespace reel::capi {
namespace {

std::vector<std::string> names_of(const Call& call, const char* const* names, std::size_t count,
                                  std::string_view what) {
  std::vector<std::string> list;
  for (const char* name : call.array(names, count, what)) list.emplace_back(call.text(name, "a name"));
  return list;
}

/// `read(call, options)` gives the model.
template <class Options, class Read>
reel_status load_model(std::string_view name, const reel_model_options* options, reel_model** model,
                       const Read& read) {
  return guarded(name, [&](const Call& call) {
    constexpr std::array precisions{Precision::standard, Precision::exact, Precision::bfloat16,
                                    Precision::float16};
    reel_model*& result = call.required(model, "model");
    const reel_model_options given = call.options(options);
    if (given.precision < 0 || given.precision >= std::ssize(precisions))
      call.fail(given.precision, " is no reel_precision");
    if (given.reserved != 0) call.fail("the reserved member of the options is not 0");
    const Options wanted{.device = device_of(given.device),
                         .outputs = names_of(call, given.outputs, given.output_count, "outputs"),
                         .inputs = names_of(call, given.inputs, given.input_count, "inputs")};
    result = new reel_model{std::make_shared<Model>(
        read(call, wanted), wanted.device, precisions.at(static_cast<std::size_t>(given.precision)))};
  });
}

/// Runs `body(call, model)`.
template <class Body>
reel_status with_model(std::string_view name, const reel_model* model, const Body& body) {
  return guarded(name, [&](const Call& call) { body(call, *call.required(model, "model").model); });
}

const Model::Input& input_at(const Call& call, const Model& model, std::size_t index) {
  call.check_index(index, model.inputs().size());
  return model.inputs()[index];
}

}  // namespace
}  // namespace reel::capi

using namespace reel::capi;
namespace io = reel::io;

reel_status reel_model_load_onnx(const char* path, const reel_model_options* options, reel_model** model) {
  return load_model<io::OnnxOptions>(__func__, options, model, [&](const Call& call, const auto& wanted) {
    return io::load_onnx(call.path(path), wanted);
  });
}

reel_status reel_model_load_onnx_from_memory(const void* data, size_t bytes,
                                             const reel_model_options* options, reel_model** model) {
  return load_model<io::OnnxOptions>(__func__, options, model, [&](const Call& call, const auto& wanted) {
    return io::load_onnx(call.bytes(data, bytes, "data"), wanted);
  });
}

reel_status reel_model_load_tfjs(const char* path, const reel_model_options* options, reel_model** model) {
  return load_model<io::TfjsOptions>(__func__, options, model, [&](const Call& call, const auto& wanted) {
    return io::load_tfjs(call.path(path), wanted);
  });
}

reel_status reel_model_load_tfjs_from_memory(const void* json, size_t bytes, const reel_shard* shards,
                                             size_t shard_count, const reel_model_options* options,
                                             reel_model** model) {
  return load_model<io::TfjsOptions>(__func__, options, model, [&](const Call& call, const auto& wanted) {
    io::TfjsShards named;
    for (const reel_shard& shard : call.array(shards, shard_count, "shards")) {
      if (!named
               .emplace(call.text(shard.name, "a shard's name"),
                        call.bytes(shard.data, shard.bytes, "a shard's data"))
               .second)
        call.fail("two shards are named '", shard.name, "'");
    }
    return io::load_tfjs(call.bytes(json, bytes, "json"), named, wanted);
  });
}

reel_status reel_model_save(const reel_model* model, const char* path) {
  return with_model(__func__, model, [&](const Call& call, const Model& m) { m.save(call.path(path)); });
}

void reel_model_release(reel_model* model) { delete model; }

reel_status reel_model_input_count(const reel_model* model, size_t* count) {
  return with_model(__func__, model, [&](const Call& call, const Model& m) {
    call.required(count, "count") = m.inputs().size();
  });
}

reel_status reel_model_output_count(const reel_model* model, size_t* count) {
  return with_model(__func__, model, [&](const Call& call, const Model& m) {
    call.required(count, "count") = m.outputs().size();
  });
}

reel_status reel_model_input_name(const reel_model* model, size_t index, const char** name) {
  return with_model(__func__, model, [&](const Call& call, const Model& m) {
    call.required(name, "name") = input_at(call, m, index).name.c_str();
  });
}

reel_status reel_model_output_name(const reel_model* model, size_t index, const char** name) {
  return with_model(__func__, model, [&](const Call& call, const Model& m) {
    call.check_index(index, m.outputs().size());
    call.required(name, "name") = m.outputs()[index].c_str();
  });
}

reel_status reel_model_input_dtype(const reel_model* model, size_t index, reel_dtype* dtype) {
  return with_model(__func__, model, [&](const Call& call, const Model& m) {
    const std::optional<reel::DType>& known = input_at(call, m, index).dtype;
    call.required(dtype, "dtype") = known ? code_of(*known) : 0;
  });
}

reel_status reel_model_input_shape(const reel_model* model, size_t index, const int64_t** shape,
                                   size_t* rank) {
  return with_model(__func__, model, [&](const Call& call, const Model& m) {
    const std::optional<reel::Shape>& known = input_at(call, m, index).shape;
    const int64_t*& first = call.required(shape, "shape");
    call.required(rank, "rank") = known ? static_cast<std::size_t>(known->size()) : 0;
    first = known ? known->begin() : nullptr;
  });
}

reel_status reel_model_run(const reel_model* model, reel_tensor* const* inputs, size_t input_count,
                           reel_tensor** outputs, size_t output_count) {
  return with_model(__func__, model, [&](const Call& call, const Model& m) {
    const std::span places = call.array(outputs, output_count, "outputs");
    if (output_count != m.outputs().size())
      call.fail("the model gives ", m.outputs().size(), " outputs, and there is room for ", output_count);
    const reel::detail::ShortList<reel::Tensor> x(m.device().backend().pool(), m.inputs().size());
    const reel::detail::ShortList<reel::Tensor> y(m.device().backend().pool(), output_count);
    m.gather_inputs(call, inputs, input_count, x);
    m.infer(x, y);
    std::ranges::transform(y, places.begin(), handle_of);
  });
}

reel_status reel_model_reset_states(reel_model* model) {
  return with_model(__func__, model, [](const Call& /*call*/, Model& m) { m.reset_states(); });
}

reel_status reel_model_state(const reel_model* model, reel_named_tensors** state) {
  return with_model(__func__, model, [&](const Call& call, Model& m) {
    reel_named_tensors*& result = call.required(state, "state");
    result = new reel_named_tensors{m.module().state()};
  });
}

reel_status reel_model_load_state(reel_model* model, const reel_named_tensors* state) {
  return with_model(__func__, model, [&](const Call& call, Model& m) {
    m.module().load_state(call.required(state, "state").tensors);
  });
}

reel_status reel_model_set_trainable(reel_model* model, const char* prefix, int32_t trainable) {
  return with_model(__func__, model, [&](const Call& call, Model& m) {
    const std::string_view start = call.text(prefix, "prefix");
    const auto variables = m.module().named_variables();
    bool any = false;
    for (const auto& [name, value] : m.module().parameter_values()) {
      if (!name.starts_with(start)) continue;
      variables.at(name).set_trainable(trainable != 0);
      any = true;
    }
    if (!any) call.fail("the name of no parameter starts with '", start, "'");
  });
}

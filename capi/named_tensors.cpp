#include <iterator>
#include <string>

#include <reel/io/tensor_file.hpp>

#include "handles.hpp"

using namespace reel::capi;

reel_status reel_named_tensors_create(reel_named_tensors** tensors) {
  return guarded(__func__, [&](const Call& call) {
    reel_named_tensors*& result = call.required(tensors, "tensors");
    result = new reel_named_tensors;
  });
}

reel_status reel_named_tensors_load(const reel_device* device, const char* path,
                                    reel_named_tensors** tensors) {
  return guarded(__func__, [&](const Call& call) {
    reel_named_tensors*& result = call.required(tensors, "tensors");
    result = new reel_named_tensors{
        reel::io::load(call.path(path), {.device = device_of(device), .complex128 = true})};
  });
}

reel_status reel_named_tensors_load_from_memory(const reel_device* device, const void* data, size_t bytes,
                                                reel_named_tensors** tensors) {
  return guarded(__func__, [&](const Call& call) {
    reel_named_tensors*& result = call.required(tensors, "tensors");
    result = new reel_named_tensors{
        reel::io::load(call.bytes(data, bytes, "data"), {.device = device_of(device), .complex128 = true})};
  });
}

reel_status reel_named_tensors_save(const reel_named_tensors* tensors, const char* path) {
  return guarded(__func__, [&](const Call& call) {
    reel::io::save(call.path(path), call.required(tensors, "tensors").tensors);
  });
}

void reel_named_tensors_release(reel_named_tensors* tensors) { delete tensors; }

reel_status reel_named_tensors_count(const reel_named_tensors* tensors, size_t* count) {
  return guarded(__func__, [&](const Call& call) {
    call.required(count, "count") = call.required(tensors, "tensors").tensors.size();
  });
}

reel_status reel_named_tensors_name(const reel_named_tensors* tensors, size_t index, const char** name) {
  return guarded(__func__, [&](const Call& call) {
    const reel::NamedTensors& all = call.required(tensors, "tensors").tensors;
    call.check_index(index, all.size());
    call.required(name, "name") = std::next(all.begin(), static_cast<std::ptrdiff_t>(index))->first.c_str();
  });
}

reel_status reel_named_tensors_get(const reel_named_tensors* tensors, const char* name,
                                   reel_tensor** tensor) {
  return guarded(__func__, [&](const Call& call) {
    reel_tensor*& result = call.required(tensor, "tensor");
    const reel::NamedTensors& all = call.required(tensors, "tensors").tensors;
    const auto found = all.find(std::string(call.text(name, "name")));
    if (found == all.end()) call.fail("there is no tensor called '", name, "'");
    result = handle_of(found->second);
  });
}

reel_status reel_named_tensors_set(reel_named_tensors* tensors, const char* name, const reel_tensor* tensor) {
  return guarded(__func__, [&](const Call& call) {
    call.required(tensors, "tensors")
        .tensors.insert_or_assign(std::string(call.text(name, "name")), tensor_of(call, tensor));
  });
}

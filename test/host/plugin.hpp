#pragma once

#if defined(_WIN32)
#define PLUGIN_API __declspec(dllexport)
#else
#define PLUGIN_API [[gnu::visibility("default")]]
#endif

// What the plug-in exports. A function that fails gives its reason, and otherwise null.
extern "C" {

/// Adds a kernel that multiplies by `factor`, and its gradient, and builds a model on the device of that
/// name.
PLUGIN_API const char* plugin_start(const char* device, int factor);

/// Takes a training step, checks the kernel and its gradient, and gives the loss.
PLUGIN_API const char* plugin_step(float* loss);

/// Drops the model and its device, which otherwise go when the plug-in is unloaded.
PLUGIN_API const char* plugin_stop();
}

#pragma once

// What the plug-in exports. A function that fails gives its reason, and otherwise null.
extern "C" {

/// Adds a kernel that multiplies by `factor`, and its gradient, and builds a model on the device of that
/// name.
[[gnu::visibility("default")]] const char* plugin_start(const char* device, int factor);

/// Takes a training step, checks the kernel and its gradient, and gives the loss.
[[gnu::visibility("default")]] const char* plugin_step(float* loss);
}

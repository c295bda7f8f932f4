#pragma once

// For test/compat/vulkan.cpp, which is frozen, and opens the Vulkan loader by its name on Linux.

extern "C" __declspec(dllimport) struct HINSTANCE__* __stdcall LoadLibraryA(const char* name);
extern "C"
    __declspec(dllimport) long long (*__stdcall GetProcAddress(HINSTANCE__* library, const char* name))();

#define RTLD_NOW 0
#define dlopen(name, flags) static_cast<void*>(LoadLibraryA("vulkan-1.dll"))
#define dlsym(library, name) reinterpret_cast<void*>(GetProcAddress(static_cast<HINSTANCE__*>(library), name))

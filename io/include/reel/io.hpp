#pragma once

// Whatever touches a file or a terminal. Link reel-io.

#include <reel/io/checkpoint.hpp>
#include <reel/io/csv_log.hpp>
#include <reel/io/file.hpp>
#include <reel/io/idx.hpp>
#include <reel/io/image.hpp>
#include <reel/io/image_folder.hpp>
#include <reel/io/numpy.hpp>
#include <reel/io/onnx.hpp>
#include <reel/io/pipeline_cache.hpp>
#include <reel/io/progress_bar.hpp>
#include <reel/io/safetensors.hpp>
#include <reel/io/table.hpp>
#include <reel/io/tensor_file.hpp>
#include <reel/io/tensorboard.hpp>
#include <reel/io/tfjs.hpp>

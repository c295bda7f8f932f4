#pragma once

// Layers, losses, optimizers and data loading.

#include <reel/nn/batches.hpp>
#include <reel/nn/clipping.hpp>
#include <reel/nn/conv.hpp>
#include <reel/nn/data.hpp>
#include <reel/nn/embedding.hpp>
#include <reel/nn/linear.hpp>
#include <reel/nn/loss.hpp>
#include <reel/nn/metrics.hpp>
#include <reel/nn/module.hpp>
#include <reel/nn/norm.hpp>
#include <reel/nn/optimizer.hpp>
#include <reel/nn/optimizers.hpp>
#include <reel/nn/parameter.hpp>
#include <reel/nn/recurrent.hpp>
#include <reel/nn/schedule.hpp>
#include <reel/nn/sequential.hpp>
#include <reel/nn/stateless.hpp>

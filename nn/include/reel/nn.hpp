#pragma once

// Layers, losses, optimizers, data loading and the training loop.

#include <reel/nn/activation.hpp>
#include <reel/nn/attention.hpp>
#include <reel/nn/batches.hpp>
#include <reel/nn/callback.hpp>
#include <reel/nn/causal_conv.hpp>
#include <reel/nn/clipping.hpp>
#include <reel/nn/conv.hpp>
#include <reel/nn/data.hpp>
#include <reel/nn/dropout.hpp>
#include <reel/nn/early_stopping.hpp>
#include <reel/nn/embedding.hpp>
#include <reel/nn/fit.hpp>
#include <reel/nn/functional_call.hpp>
#include <reel/nn/init.hpp>
#include <reel/nn/lbfgs.hpp>
#include <reel/nn/linear.hpp>
#include <reel/nn/loss.hpp>
#include <reel/nn/metrics.hpp>
#include <reel/nn/module.hpp>
#include <reel/nn/norm.hpp>
#include <reel/nn/optimizer.hpp>
#include <reel/nn/optimizers.hpp>
#include <reel/nn/parameter.hpp>
#include <reel/nn/pool.hpp>
#include <reel/nn/recurrent.hpp>
#include <reel/nn/reduce_on_plateau.hpp>
#include <reel/nn/schedule.hpp>
#include <reel/nn/sequential.hpp>
#include <reel/nn/stateless.hpp>
#include <reel/nn/training_state.hpp>
#include <reel/nn/upsample.hpp>

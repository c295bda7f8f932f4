#pragma once

// Every op.

#include <reel/default_device.hpp>
#include <reel/ops/activation.hpp>
#include <reel/ops/blocks.hpp>
#include <reel/ops/cast.hpp>
#include <reel/ops/conv.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/dilation.hpp>
#include <reel/ops/dropout.hpp>
#include <reel/ops/einsum.hpp>
#include <reel/ops/elementwise.hpp>
#include <reel/ops/gather.hpp>
#include <reel/ops/grid.hpp>
#include <reel/ops/index.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/linalg.hpp>
#include <reel/ops/matmul.hpp>
#include <reel/ops/norm.hpp>
#include <reel/ops/pad.hpp>
#include <reel/ops/pool.hpp>
#include <reel/ops/ragged.hpp>
#include <reel/ops/random.hpp>
#include <reel/ops/recurrent.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/resize.hpp>
#include <reel/ops/scan.hpp>
#include <reel/ops/select.hpp>
#include <reel/ops/softmax.hpp>
#include <reel/ops/sort.hpp>
#include <reel/ops/sparse.hpp>
#include <reel/ops/statistics.hpp>
#include <reel/ops/tile.hpp>
#include <reel/ops/view.hpp>

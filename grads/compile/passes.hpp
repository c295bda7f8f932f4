#pragma once

#include <reel/detail/graph.hpp>

// Each pass gives a graph with the same results up to rounding. Values keep their numbers and layouts.
namespace reel::detail {

/// All of them, in order.
void optimize(Graph& graph);

/// Drops the calls that only tell tapes and exporters what a view is. The other passes expect that.
void drop_views(Graph& graph);
/// Computes what follows from constants alone.
void fold_constants(Graph& graph);
/// Brings calls into the one form that later passes look for, and drops those that repeat an earlier one.
void simplify(Graph& graph);
/// Replaces the ops that spell out a layer norm or an RMS norm by its kernel.
void recognize_norms(Graph& graph);
/// The same for attention.
void recognize_attention(Graph& graph);
/// Puts an added vector into a product's bias, and turns a batch norm after a product into a `multiply_add`.
void absorb_biases(Graph& graph);
/// Joins element-wise calls into programs.
void fuse_elementwise(Graph& graph);
/// Puts an element-wise call or program into the epilogue of the product that it follows.
void absorb_epilogues(Graph& graph);

}  // namespace reel::detail

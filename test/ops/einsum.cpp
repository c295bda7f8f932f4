#include <string>

#include <reel/ops/create.hpp>
#include <reel/ops/einsum.hpp>

#include "support/record.hpp"

namespace reel::test {
namespace {

REEL_FAMILY("Linear algebra");

/// The sum over every value of every letter. `terms` has a letter for each axis, the output's last.
Array summed(const std::vector<std::string>& terms, Arrays x) {
  std::string letters;
  Shape sizes;
  for (std::size_t t = 0; t < x.size(); ++t) {
    for (int axis = 0; axis < x[t].rank(); ++axis) {
      const char letter = terms[t][static_cast<std::size_t>(axis)];
      if (letters.find(letter) == std::string::npos) {
        letters += letter;
        sizes.push_back(1);
      }
      if (x[t].shape(axis) != 1) sizes[static_cast<int>(letters.find(letter))] = x[t].shape(axis);
    }
  }
  const auto pick = [&](const std::string& term, const Dims& values) {
    Dims picked;
    for (const char letter : term) picked.push_back(values[static_cast<int>(letters.find(letter))]);
    return picked;
  };
  Array y(pick(terms.back(), sizes), 0);
  for_each_index(sizes, [&](const Index& at) {
    double product = 1;
    for (std::size_t t = 0; t < x.size(); ++t) product *= x[t][pick(terms[t], at)];
    y[pick(terms.back(), at)] += product;
  });
  return y;
}

REEL_RECORD(einsum, .tfjs = "einsum", .torch = "einsum") {
  const auto check = [&](const std::string& equation, const std::vector<std::string>& terms,
                         const std::vector<Input>& inputs) {
    record.check(
        inputs, [=](Tensors x) { return einsum(equation, x); }, [=](Arrays x) { return summed(terms, x); });
  };
  check("ij,jk->ik", {"ij", "jk", "ik"}, {real({2, 3}), real({3, 4})});
  check("bqhd, bkhd -> bhqk", {"bqhd", "bkhd", "bhqk"}, {real({2, 3, 2, 4}), real({2, 5, 2, 4})});
  check("bi,bi->b", {"bi", "bi", "b"}, {real({2, 3}), real({2, 3})});
  check("i,j->ji", {"i", "j", "ji"}, {real({2}), real({3})});
  check(",i->i", {"", "i", "i"}, {real({}), real({3})});
  check("", {"", ""}, {real({})});
  check("ijk->j", {"ijk", "j"}, {real({2, 3, 4})});
  check("ij,jk->ik", {"ij", "jk", "ik"}, {integers({2, 3}, -9999, 9999), integers({3, 4}, -9999, 9999)});
  // Implicit outputs.
  check("jb,bA", {"jb", "bA", "Aj"}, {real({2, 3}), real({3, 4})});
  check("j...i", {"jxi", "xij"}, {real({2, 3, 4})});
  // Repeated letters.
  check("ii", {"ii", ""}, {real({3, 3})});
  check("ijiji->ji", {"ijiji", "ji"}, {real({2, 3, 2, 3, 2})});
  check("iji,jkk->ik", {"iji", "jkk", "ik"}, {real({3, 2, 3}), real({2, 4, 4})});
  // Broadcasting.
  check("...ij,...jk->...ik", {"xyij", "yjk", "xyik"}, {real({2, 1, 2, 3}), real({4, 3, 2})});
  check("i...,...->i", {"ixy", "y", "i"}, {real({2, 3, 4}), real({4})});
  check("ij,ij->i", {"ij", "ij", "i"}, {real({1, 3}), real({2, 1})});
  check("ij,jk->ik", {"ij", "jk", "ik"}, {real({2, 0}), real({0, 3})});
  check("ii,i->i", {"ii", "i", "i"}, {real({0, 0}), real({1})});
  // Many operands.
  check("i,j,ij", {"i", "j", "ij", ""}, {real({2}), real({3}), real({2, 3})});
  check("ab,cd,bc,de,b->ea", {"ab", "cd", "bc", "de", "b", "ea"},
        {real({2, 3}), real({2, 2}), real({3, 2}), real({2, 3}), real({3})});
  check("abcdefgh,hb->gfedca", {"abcdefgh", "hb", "gfedca"}, {real({2, 2, 1, 2, 2, 2, 2, 2}), real({2, 2})});
  // From left to right, this would need 2^54 elements.
  record.check(
      {},
      [](Tensors) {
        const Tensor v = ones({1 << 18});
        return einsum("i,j,k,i,j,k", v, v, v, v, v, v);
      },
      [](Arrays) { return Array({}, 0x1p54); });

  const auto refuses = [&](const std::string& equation, const std::vector<Shape>& shapes,
                           const std::string& problem) {
    record.refuses("einsum: \"" + equation + "\" " + problem, [=] {
      std::vector<Tensor> operands;
      operands.reserve(shapes.size());
      for (const Shape& shape : shapes) operands.push_back(ones(shape));
      return einsum(equation, operands);
    });
  };
  refuses("i,j", {{2}}, "is for 2 operands, but there are 1");
  refuses("", {}, "is for 1 operands, but there are 0");
  refuses("ij", {{2}}, "names 2 axes of operand 0, which has shape [2]");
  refuses("i...j", {{2}}, "names 2 axes");
  refuses("i,i", {{2}, {3}}, "gives 'i' the sizes 2 and 3");
  refuses("ii", {{1, 3}}, "gives 'i' the sizes 1 and 3");
  refuses("...,...", {{2}, {3}}, "gives '...' the sizes 2 and 3");
  refuses("i->j", {{2}}, "has 'j' in its output but in no operand");
  refuses("i->ii", {{2}}, "repeats 'i'");
  refuses("i1", {{2, 2}}, "has a stray '1'");
  refuses("......", {{2}}, "has a stray '.'");
  refuses("i->i->i", {{2}}, "has a stray '-'");
  refuses("abcde,fghi", {{1, 1, 1, 1, 1}, {1, 1, 1, 1}}, "gives 9 axes");
}

}  // namespace
}  // namespace reel::test

#include <reel/grad_config.hpp>
#include <reel/kernels/complex.hpp>
#include <reel/ops/complex.hpp>

#include "configs.hpp"

namespace reel {

void detail::register_complex_gradients() {
  register_gradient<kernels::Complex>({
      {save::nothing, [](auto& g) { return real(g.dy()); }},
      {save::nothing, [](auto& g) { return imag(g.dy()); }},
  });
  register_gradient<kernels::ComplexPart>({
      {save::nothing,
       [](auto& g) {
         return g.kernel().imaginary ? complex(0, g.dy(), g.input_dtype(0))
                                     : complex(g.dy(), 0, g.input_dtype(0));
       }},
  });
  register_gradient<kernels::ViewAsReal>({{save::nothing, [](auto& g) { return view_as_complex(g.dy()); }}});
  register_gradient<kernels::ViewAsComplex>({{save::nothing, [](auto& g) { return view_as_real(g.dy()); }}});
}

}  // namespace reel

// Uses reel-io and each library under it, and catches an exception of the core that has passed through it.

#include <reel/io.hpp>
#include <reel/reel.hpp>

int main() {
  const reel::Tensor image = reel::full({8, 8, 3}, 128, {reel::DType::uint8});
  for (const char* name : {"image.png", "image.jpg"}) {
    reel::io::save_image(name, image);
    if (reel::io::load_image(name).shape() != image.shape()) return 1;
  }
  try {
    reel::io::save_image("image.png", reel::Tensor());
  } catch (const reel::InvalidArgument&) {
    return 0;
  }
  return 1;
}

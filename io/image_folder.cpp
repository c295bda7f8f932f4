#include <reel/io/image_folder.hpp>

#include <algorithm>
#include <array>
#include <system_error>
#include <utility>

#include <reel/default_device.hpp>
#include <reel/detail/sizes.hpp>
#include <reel/io/image.hpp>
#include <reel/ops/create.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/resize.hpp>
#include <reel/ops/view.hpp>

#include "reading.hpp"
#include "text.hpp"

namespace reel::io {
namespace {

namespace fs = std::filesystem;

/// What is in a folder, sorted, without what systems and tools hide there.
std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    const std::string name = utf8_of(entry->path().filename());
    if (!name.starts_with('.') && name != "__MACOSX") entries.push_back(entry->path());
  }
  if (error) refuse(folder, "cannot list it: ", error.message());
  std::ranges::sort(entries);
  return entries;
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

/// Adds the files below `trail.back()`. The folders above it are there to catch a link that leads back.
void collect(std::vector<fs::path>& trail, std::vector<fs::path>& images, std::vector<fs::path>& skipped) {
  constexpr auto extensions = std::to_array<std::string_view>({".png", ".jpg", ".jpeg", ".jpe", ".jfif"});
  for (const fs::path& entry : entries_of(trail.back())) {
    std::error_code ignored;
    if (!is_folder(entry)) {
      (std::ranges::count(extensions, extension_of(entry)) > 0 ? images : skipped).push_back(entry);
    } else if (std::ranges::none_of(
                   trail, [&](const fs::path& above) { return fs::equivalent(above, entry, ignored); })) {
      trail.push_back(entry);
      collect(trail, images, skipped);
      trail.pop_back();
    }
  }
}

/// Bilinear to a multiple of `size`, and then the mean of each block, so that shrinking drops no pixel.
Tensor stretch(const Tensor& image, const Dims& size) {
  const std::int64_t rows = detail::ceil_div(image.shape(0), size[0]);
  const std::int64_t columns = detail::ceil_div(image.shape(1), size[1]);
  const Tensor larger =
      resize_bilinear(image, {size[0] * rows, size[1] * columns}, {.half_pixel_centers = true});
  return mean(reshape(larger, {size[0], rows, size[1], columns, image.shape(2)}), {1, 3});
}

}  // namespace

ImageFolder load_image_folder(const fs::path& folder, const ImageFolderOptions& options) {
  constexpr std::string_view op = "load_image_folder";
  if (!options.size.empty() && (options.size.size() != 2 || std::min(options.size[0], options.size[1]) < 1))
    detail::fail(op, "size is ", options.size, "; expected a height and a width");
  if (options.channels < 1 || options.channels > 4)
    detail::fail(op, "channels is ", options.channels, "; expected 1 to 4");

  std::vector<std::string> classes = options.classes;
  std::vector<fs::path> files;
  std::vector<std::int32_t> labels;
  std::vector<fs::path> skipped;
  for (const fs::path& entry : entries_of(folder)) {
    if (!is_folder(entry)) {
      skipped.push_back(entry);
      continue;
    }
    const std::string name = utf8_of(entry.filename());
    if (options.classes.empty()) classes.push_back(name);
    const auto found = std::ranges::find(classes, name);
    if (found == classes.end()) refuse(entry, quote(name), " is not among the given classes");
    std::vector<fs::path> trail{folder, entry};
    collect(trail, files, skipped);
    labels.resize(files.size(), static_cast<std::int32_t>(found - classes.begin()));
  }
  if (files.empty())
    refuse(folder, "it has no sub-folder with PNG or JPEG files; expected one for each class");

  const ImageOptions reading{
      .channels = options.channels, .as_float = true, .device = cpu(), .limits = options.limits};
  const bool resizes = !options.size.empty();
  const Dims size = resizes ? options.size : load_image(files[0], reading).shape().slice(0, 2);
  const auto load = [=, device = default_device()](std::int64_t index) {
    Tensor image = load_image(files[index], reading);
    if (const Dims found = image.shape().slice(0, 2); found != size) {
      if (!resizes)
        refuse(files[index], "the image is ", found, ", and ", utf8_of(files[0]), " is ", size,
               "; set a size for all");
      image = stretch(image, size);
    }
    return nn::Sample{image.to(device), tensor(labels[index], {.device = device})};
  };
  nn::Dataset dataset = nn::Dataset::from_samples(std::ssize(files), load);
  return {std::move(dataset), std::move(classes), std::move(files), std::move(labels), std::move(skipped)};
}

}  // namespace reel::io

#include <cmath>

#include <reel/cpu_device.hpp>
#include <reel/io/image.hpp>
#include <reel/io/image_folder.hpp>
#include <reel/nn.hpp>
#include <reel/ops.hpp>

#include "samples.hpp"
#include "support/catch.hpp"
#include "support/system.hpp"
#include "support/temporary_folder.hpp"

namespace reel::test {
namespace {

using io::FileError;
using samples::png;
using samples::png_chunk;
using namespace std::string_literals;

Tensor decode(const std::string& bytes, const io::ImageOptions& options = {}) {
  return io::decode_image(std::as_bytes(std::span(bytes)), options);
}

/// Smooth, and different in each channel.
Tensor ramp(int height, int width, int channels) {
  std::vector<int> values(static_cast<std::size_t>(height * width * channels));
  for (int i = 0; i < std::ssize(values); ++i)
    values[i] = 4 * (i / channels / width) + 2 * (i / channels % width) + 30 * (i % channels);
  return cast(from_values(values, {height, width, channels}), DType::uint8);
}

TEST_CASE("PNG keeps every sample", "[io][image]") {
  const TemporaryFolder folder;
  for (int channels = 1; channels <= 4; ++channels) {
    const Tensor bytes = transpose(ramp(5, 7, channels), {1, 0, 2});
    for (const Tensor& image : {bytes, cast(bytes, DType::int32) * 300}) {
      io::save_image(folder / "a.PNG", image);
      const Tensor loaded = io::load_image(folder / "a.PNG");
      CHECK(loaded.dtype() == image.dtype());
      CHECK_FINE(difference(loaded, image, exact));
    }
  }
  io::save_image(folder / "a.png", tensor({{-1.F, 0.2F, 0.999F, 7.F, NAN}}));
  CHECK_FINE(difference(io::load_image(folder / "a.png"), {1, 5, 1}, {0, 51, 255, 255, 0}, exact));
  CHECK_FINE(difference(io::load_image(folder / "a.png", {.as_float = true}), {1, 5, 1}, {0, 0.2, 1, 1, 0}));
}

TEST_CASE("PNG's packed, indexed and interlaced forms are expanded", "[io][image]") {
  CHECK_FINE(difference(decode(png({1, 3, 1}, "\0\xa0"s)), {1, 3, 1}, {255, 0, 255}, exact));
  CHECK_FINE(difference(decode(png({1, 2, 2}, "\0\x60"s)), {1, 2, 1}, {85, 170}, exact));
  CHECK(decode(png({1, 1, 16}, "\0\x01\x02"s)).item<int>() == 258);
  CHECK(decode(png({1, 1, 16}, "\0\xff\xff"s), {.as_float = true}).item<float>() == 1);
  CHECK_FINE(difference(decode(png({2, 2, 8, 0, true}, "\0\1\0\2\0\3\4"s)), {2, 2, 1}, {1, 2, 3, 4}, exact));

  const std::string palette = png_chunk("PLTE", "\1\2\3\4\5\6");
  CHECK_FINE(difference(decode(png({1, 2, 4, 3}, "\0\x10"s, palette)), {1, 2, 3}, {4, 5, 6, 1, 2, 3}, exact));
  CHECK_FINE(difference(decode(png({1, 2, 4, 3}, "\0\x10"s, palette + png_chunk("tRNS", "\7"))), {1, 2, 4},
                        {4, 5, 6, 255, 1, 2, 3, 7}, exact));
  const std::string keyed = png({1, 2}, "\0\5\6"s, png_chunk("tRNS", "\0\5"s));
  CHECK_FINE(difference(decode(keyed), {1, 2, 1}, {5, 6}, exact));
  CHECK_FINE(difference(decode(keyed, {.channels = 2}), {1, 2, 2}, {5, 0, 6, 255}, exact));
}

TEST_CASE("an image gets the channels that are asked for", "[io][image]") {
  const std::string rgba = png({1, 1, 8, 6}, "\0\xc8\x64\x32\x09"s);
  CHECK_FINE(difference(decode(rgba, {.channels = 1}), {1, 1, 1}, {124}, exact));
  CHECK_FINE(difference(decode(rgba, {.channels = 2}), {1, 1, 2}, {124, 9}, exact));
  CHECK_FINE(difference(decode(rgba, {.channels = 3}), {1, 1, 3}, {200, 100, 50}, exact));
  CHECK_FINE(difference(decode(png({}, "\0\7"s), {.channels = 4}), {1, 1, 4}, {7, 7, 7, 255}, exact));
  CHECK_REFUSED(InvalidArgument, "channels is 5", decode(rgba, {.channels = 5}));
}

TEST_CASE("JPEG keeps a smooth image nearly as it is", "[io][image]") {
  const TemporaryFolder folder;
  for (const int channels : {1, 3}) {
    io::save_image(folder / "a.jpg", ramp(19, 27, channels));
    CHECK_FINE(difference(io::load_image(folder / "a.jpg"), ramp(19, 27, channels), {0, 4}));
  }
  const Tensor noisy = ramp(200, 200, 3);
  const std::vector<std::byte> fine = io::encode_jpeg(noisy, {.quality = 100});
  CHECK(io::encode_jpeg(noisy, {.quality = 20}).size() < fine.size() / 2);
  CHECK_FINE(difference(io::decode_image(fine), noisy, {0, 5}));
}

TEST_CASE("the EXIF orientation turns an image upright", "[io][image]") {
  const std::vector<std::vector<double>> upright{{1, 2, 3, 4, 5, 6}, {3, 2, 1, 6, 5, 4}, {6, 5, 4, 3, 2, 1},
                                                 {4, 5, 6, 1, 2, 3}, {1, 4, 2, 5, 3, 6}, {4, 1, 5, 2, 6, 3},
                                                 {6, 3, 5, 2, 4, 1}, {3, 6, 2, 5, 1, 4}};
  const std::string rows = "\0\1\2\3\0\4\5\6"s;
  for (int orientation = 1; orientation <= 8; ++orientation) {
    const Shape shape = orientation > 4 ? Shape{3, 2, 1} : Shape{2, 3, 1};
    for (const std::string& file :
         {png({2, 3}, rows, png_chunk("eXIf", samples::exif(orientation, true))),
          png({2, 3}, rows, "", png_chunk("eXIf", samples::exif(orientation, false)))}) {
      CHECK_FINE(difference(decode(file), shape, upright[orientation - 1], exact));
      CHECK_FINE(difference(decode(file, {.upright = false}), {2, 3, 1}, upright[0], exact));
    }
  }
  const std::string jpeg = samples::text_of(io::encode_jpeg(ramp(4, 9, 3)));
  CHECK_FINE(difference(decode(samples::with_exif(jpeg, samples::exif(5, true))),
                        transpose(decode(jpeg), {1, 0, 2}), exact));
  for (const std::string& damaged : {samples::exif(9, false), samples::exif(6, true).substr(0, 25), ""s})
    CHECK_FINE(difference(decode(samples::with_exif(jpeg, damaged)), decode(jpeg), exact));
}

TEST_CASE("a bad image is refused with the cause", "[io][image]") {
  const std::string good = samples::text_of(io::encode_png(ramp(9, 9, 3)));
  std::string jpeg = samples::text_of(io::encode_jpeg(ramp(9, 9, 1)));
  for (const std::string& file : {good, jpeg}) {
    for (std::size_t length = 4; length < file.size() - 2; length += 7)
      CHECK_REFUSED(FileError, "truncated", decode(file.substr(0, length)));
    CHECK_REFUSED(FileError, "9 by 9, and max_pixels is 80", decode(file, {.limits = {.max_pixels = 80}}));
    CHECK_REFUSED(FileError, "max_decompressed_bytes",
                  decode(file, {.limits = {.max_decompressed_bytes = 80}}));
  }
  std::string corrupt = good;
  corrupt[corrupt.size() - 14] ^= 1;
  CHECK_REFUSED(FileError, "corrupt", decode(corrupt));
  CHECK_REFUSED(FileError, "corrupt", decode(jpeg.substr(0, jpeg.size() - 12) + "\xff\xd9"));
  CHECK_REFUSED(FileError, "cannot hold an image of 10000 by 10000", decode(png({10'000, 10'000}, "\0\0"s)));
  jpeg.replace(jpeg.find("\xff\xc0") + 5, 4, "\x27\x10\x27\x10");
  CHECK_REFUSED(FileError, "cannot hold an image of 10000 by 10000", decode(jpeg));
  CHECK_REFUSED(FileError, "truncated",
                decode(png({}, "\0\0"s,
                           "\xff\0\0\0"
                           "eXIfMM"s)));
  CHECK_REFUSED(FileError, "but a WebP image", decode("RIFF....WEBPVP8 "));
  CHECK_REFUSED(FileError, "empty", decode(""));
}

TEST_CASE("what is no image is not written", "[io][image]") {
  const TemporaryFolder folder;
  CHECK_REFUSED(FileError, "use .png or .jpg", io::save_image(folder / "a.gif", ramp(2, 2, 3)));
  CHECK_REFUSED(InvalidArgument, "shape [3, 8, 8]", io::save_image(folder / "a.png", zeros({3, 8, 8})));
  CHECK_REFUSED(InvalidArgument, "shape [0, 8]", io::save_image(folder / "a.png", zeros({0, 8})));
  CHECK_REFUSED(InvalidArgument, "sample is -1", io::save_image(folder / "a.png", tensor({{-1, 0}})));
  CHECK_REFUSED(InvalidArgument, "no alpha", io::save_image(folder / "a.jpg", ramp(2, 2, 4)));
  CHECK_REFUSED(InvalidArgument, "quality is 0", io::save_image(folder / "a.jpg", ramp(2, 2, 3), {0}));
  CHECK_REFUSED(FileError, "cannot write it", io::save_image(folder / "a.jpg", zeros({1, 70'000})));
  CHECK(std::filesystem::is_empty(folder.path()));
}

TEST_CASE("a folder of images is a dataset", "[io][image]") {
  const TemporaryFolder folder;
  for (const char* name : {"dog/more", "cat", ".cache"}) std::filesystem::create_directories(folder / name);
  make_link(folder / "dog", folder / "dog/more/again");
  io::save_image(folder / "cat/b.png", tensor({{0.F, 1.F}}));
  io::save_image(folder / "cat/a.JPG", ones({1, 2, 3}));
  folder.write("dog/more/c.png", png({1, 8, 1}, "\0\x87"s));
  for (const char* name : {"cat/._b.png", "cat/notes.txt", ".cache/d.png"}) folder.write(name, "?");

  const io::ImageFolder images = io::load_image_folder(folder.path(), {.size = {1, 2}, .channels = 1});
  CHECK(images.classes == std::vector<std::string>{"cat", "dog"});
  CHECK(images.files == std::vector{folder / "cat/a.JPG", folder / "cat/b.png", folder / "dog/more/c.png"});
  CHECK(images.skipped == std::vector{folder / "cat/notes.txt"});
  const std::vector<std::int64_t> order{2, 0, 1};
  const nn::Batch batch = images.dataset.fetch(order);
  CHECK_FINE(difference(batch.x, {3, 1, 2, 1}, {0.25, 0.75, 1, 1, 0, 1}));
  CHECK(batch.y.to_vector<int>() == std::vector{1, 0, 0});

  const io::ImageFolder unsized = io::load_image_folder(folder.path(), {.classes = {"dog", "bird", "cat"}});
  CHECK(unsized.labels == std::vector{2, 2, 0});
  CHECK(unsized.dataset.fetch(std::span(order).last(2)).x.shape() == Shape{2, 1, 2, 3});
  CHECK_REFUSED(FileError, "c.png: the image is [1, 8]", unsized.dataset.fetch(order));
  CHECK_REFUSED(FileError, "'dog' is not among", io::load_image_folder(folder.path(), {.classes = {"cat"}}));
  CHECK_REFUSED(FileError, "no sub-folder", io::load_image_folder(folder / "cat"));
  CHECK_REFUSED(FileError, "No such file", io::load_image_folder(folder / "missing"));
}

TEST_CASE("an image folder gives its samples on the default device", "[io][image]") {
  const TemporaryFolder folder;
  std::filesystem::create_directory(folder / "cat");
  io::save_image(folder / "cat/1.png", ones({2, 2, 3}));
  const Device other = make_cpu_device();
  const DeviceScope scope(other);
  const nn::Dataset jittered = io::load_image_folder(folder.path()).dataset.map([](const nn::Batch& batch) {
    return nn::Batch{batch.x + random_uniform({}), batch.y};
  });
  int batches = 0;
  for (const nn::Batch& batch : nn::Batches(jittered, {.size = 1}))
    batches += batch.x.device() == other ? 1 : 0;
  CHECK(batches == 1);
}

}  // namespace
}  // namespace reel::test

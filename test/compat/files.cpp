// Frozen at release 1.0: this must keep compiling and passing as it is. Cover later additions in new files.

#include <fstream>
#include <iterator>
#include <string>

#include <reel/io.hpp>

#include "areas.hpp"

namespace compat {
namespace {

namespace io = reel::io;
using namespace std::string_literals;

const io::Limits limits{
    .max_header_bytes = 1 << 20, .max_nesting = 32, .max_decompressed_bytes = 1 << 20, .max_pixels = 1 << 10};

void write_file(const fs::path& path, const std::string& bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

std::string read_file(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

void tensor_files(const fs::path& folder) {
  const Tensor x = counting({2, 3});
  const reel::NamedTensors tensors{{"a", x}, {"b", -x}};
  const io::LoadOptions only_a{
      .device = reel::cpu(), .limits = limits, .select = [](const std::string& name) { return name == "a"; }};
  io::check_writable(folder / "new");
  EXPECT_THROWS(io::FileError, io::load(folder / "new"));
  EXPECT(io::FileError("path", "cause").what() == "path: cause"s);

  io::save(folder / "any.npz", tensors);
  io::save_npz(folder / "small.npz", tensors, {.compress = true});
  io::save_npy(folder / "one.npy", x);
  EXPECT(io::load(folder / "any.npz", only_a).size() == 1 &&
         same(io::load_npz(folder / "small.npz").at("b"), -x));
  EXPECT(same(io::load_npy(folder / "one.npy"), x));
  const io::Metadata metadata{{"key", "value"}};
  io::save_safetensors(folder / "weights", tensors, metadata);
  const io::Safetensors file = io::load_safetensors(folder / "weights");
  EXPECT(same(file.tensors.at("a"), x) && file.metadata == metadata);
  const io::Contents contents = io::load_contents(folder / "weights");
  EXPECT(contents.tensors.size() == 2 && contents.stored_dtypes.at("a") == "float32" &&
         contents.metadata == metadata);

  for (const std::string part : {"train", "t10k"}) {
    write_file(folder / (part + "-images-idx3-ubyte"), "\0\0\x08\x03\0\0\0\x01\0\0\0\x01\0\0\0\x02\x05\x06"s);
    write_file(folder / (part + "-labels-idx1-ubyte"), "\0\0\x08\x01\0\0\0\x01\x03"s);
  }
  EXPECT(has(io::load_idx(folder / "train-labels-idx1-ubyte", {.limits = limits}), {3}));
  const io::MnistOptions tiny{.size = {1, 2}, .classes = 4, .limits = limits};
  const auto [pixels, labels] = io::load_mnist(folder, io::Split::train, tiny);
  const io::LabelledImages test = io::load_mnist(folder, io::Split::test, tiny);
  EXPECT(has(pixels, {5, 6}) && has(labels, {3}) && same(test.images, pixels) && same(test.labels, labels));

  const std::vector cache{std::byte{1}, std::byte{2}};
  io::save_pipeline_cache(folder / "cache", cache);
  EXPECT(io::load_pipeline_cache(folder / "cache") == cache);
}

void image_files(const fs::path& folder) {
  const Tensor white = reel::ones({2, 2, 1});
  fs::create_directories(folder / "photos/snow");
  io::save_image(folder / "photos/snow/1.jpg", white, {.quality = 95});
  EXPECT(
      same(io::load_image(
               folder / "photos/snow/1.jpg",
               {.channels = 1, .as_float = true, .upright = true, .device = reel::cpu(), .limits = limits}),
           white));
  EXPECT(same(io::decode_image(io::encode_png(white)), 255 * white));
  EXPECT(same(io::decode_image(io::encode_jpeg(white, io::EncodeOptions{})), 255 * white));
  const io::ImageFolder photos = io::load_image_folder(
      folder / "photos", {.size = {4, 4}, .channels = 3, .classes = {"rain", "snow"}, .limits = limits});
  EXPECT(photos.dataset.size() == 1 && photos.classes.size() == 2 && photos.labels.at(0) == 1);
  EXPECT(photos.files.at(0).filename() == "1.jpg" && photos.skipped.empty());
}

void tables(const fs::path& folder) {
  write_file(folder / "table.csv", "title\nmass;code\n1,5 kg;7\nnone;8\n");
  const io::Table table = io::load_csv(folder / "table.csv", {.separator = ';',
                                                              .decimal = ',',
                                                              .header = true,
                                                              .skip_lines = {1},
                                                              .categorical = {"code"},
                                                              .missing = {"none"},
                                                              .limits = limits});
  const io::Column& mass = table.column("mass");
  EXPECT(table.rows() == 2 && mass.name == "mass" && mass.unit == "kg" && !mass.is_categorical());
  EXPECT(has(isnan(mass.values), {0, 1}) && table.columns.at(1).categories.at(1) == "8" &&
         has(table.matrix({"code"}), {0, 1}));
  write_file(folder / "titled.csv", "A title\na,b\n1,2\n3,4\n");
  EXPECT(!io::load_csv(folder / "titled.csv").notes.empty());
}

void logs(const fs::path& folder) {
  std::ostringstream out;
  const io::ProgressOptions progress{.unit = "rows", .stream = &out, .redraw = false};
  io::ProgressBar("chores", 2, progress, 1).step(tensor(1.F), 8);
  EXPECT(mentions(out.str(), "chores") && mentions(out.str(), "rows"));
  io::EventFile events(folder / "events", 0);
  events.add_scalar("height", 1.5, 0);
  EXPECT(mentions(read_file(events.path()), "height"));

  nn::Linear model(1, 1);
  nn::Sgd sgd(model.parameters());
  nn::Batches batches(nn::Dataset(counting({2, 1}), counting({2, 1})));
  nn::fit(model, sgd, batches, nn::mean_squared_error,
          {.callbacks = {io::ProgressLog(progress), io::CsvLog(folder / "log.csv"),
                         io::TensorBoardLog(folder / "board", {.every = 1}),
                         io::Checkpoints(folder / "fit", {.every = 1, .resume = false})}});
  EXPECT(mentions(out.str(), "loss") && io::load_csv(folder / "log.csv").column("loss").values.size() == 1);
  EXPECT(mentions(read_file(fs::directory_iterator(folder / "board")->path()), "epoch/loss"));

  nn::Linear other(1, 1);
  EXPECT(!io::resume_from(folder / "loop", {.model = &other}));
  io::load_checkpoint(folder / "fit", {.model = &other});
  io::save_checkpoint(folder / "loop", {.model = &other});
  EXPECT(same(other.weight, model.weight) && io::resume_from(folder / "loop", {.model = &model}));
}

// The layers are made in this program and recognized in reel-io, so this also crosses a library's boundary.
void tfjs_models(const fs::path& folder) {
  const nn::Sequential model(nn::Conv1d(1, 2, 2), nn::Relu(), nn::GlobalAvgPool(), nn::Linear(2, 1));
  const Tensor x = counting({1, 3, 1});
  io::save_tfjs(folder / "web/model.json", model, x, {.any_size = true});
  io::TfjsModel loaded =
      io::load_tfjs(folder / "web/model.json", {.device = reel::cpu(), .limits = limits, .outputs = {}});
  const io::TfjsInput input = loaded.inputs().at(0);
  EXPECT(!input.name.empty() && input.shape == Shape{-1, -1, 1} && input.dtype == DType::float32 &&
         loaded.outputs().size() == 1);
  loaded.reset_states();
  EXPECT(same(loaded(x), model(x)) && same(loaded.clone()(std::vector{x}).at(0), model(x)));
  io::save_tfjs(folder / "again/model.json", loaded);
  EXPECT(same(io::load_tfjs(folder / "again/model.json")(x), model(x)));
}

}  // namespace

void use_files(const fs::path& folder) {
  tensor_files(folder);
  image_files(folder);
  tables(folder);
  logs(folder);
  tfjs_models(folder);
}

}  // namespace compat

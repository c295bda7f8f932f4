#include "targets.hpp"

#include <stdexcept>

#include <reel/io/idx.hpp>
#include <reel/io/image.hpp>
#include <reel/io/numpy.hpp>
#include <reel/io/onnx.hpp>
#include <reel/io/safetensors.hpp>
#include <reel/io/table.hpp>
#include <reel/io/tfjs.hpp>
#include <reel/ops/create.hpp>

#include "../../io/codecs.hpp"
#include "../io/samples.hpp"
#include "../onnx/proto.hpp"

namespace reel::test::fuzz {
namespace {

using Folder = const TemporaryFolder&;
using Seeds = std::vector<std::string>;
using namespace samples;
using namespace std::string_literals;

void require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

Seeds safetensors_seeds(Folder /*folder*/) {
  return {
      safetensors(R"({"__metadata__":{"k":"\u00e9"},"a":{"dtype":"F32","shape":[2,1],"data_offsets":[0,8]},)"
                  R"("b":{"dtype":"I8","shape":[3],"data_offsets":[8,11]}})",
                  "12345678abc"),
      safetensors(R"({"e":{"dtype":"BOOL","shape":[0,4],"data_offsets":[0,0]},)"
                  R"("f":{"dtype":"F8_E4M3","shape":[],"data_offsets":[8,9]},)"
                  R"("u":{"dtype":"U64","shape":[1],"data_offsets":[0,8]}})",
                  "123456789")};
}

Seeds npy_seeds(Folder /*folder*/) {
  return {npy("<f4", "(2,)", "12345678"), npy(">i2", "(2, 1, 2)", "12345678", true, 2),
          npy("|b1", "()", "\2"), npy("<c16", "(1, 2)", std::string(32, 'a'), true, 3),
          npy("<u8", "(0, 3L)", "")};
}

Seeds npz_seeds(Folder folder) {
  const Seeds arrays = npy_seeds(folder);
  const std::vector<ZipMember> members{{"a.npy", arrays[0]}, {"b/c.npy", arrays[1], true}};
  return {zip(members), zip(members, true), zip({})};
}

Seeds idx_seeds(Folder /*folder*/) {
  const std::string bytes = "\0\0\x08\x02\0\0\0\x02\0\0\0\x01\x07\xff"s;
  return {bytes, gzip(bytes), gzip(bytes.substr(0, 5)) + gzip(bytes.substr(5)),
          "\0\0\x0b\x01\0\0\0\x01\xff\xfe"s};
}

Seeds csv_seeds(Folder /*folder*/) {
  return {"a,b,c\n1,\"x,\"\"y\"\"\nz\",true\n-2.5e3,,FALSE\nNA,w,\n",
          "sep=;\r\nReport;;\r\n\r\nname;cost;share\r\nK\xf6ln;1.234,5;12 %\r\nBern;(7);3,5 %\r\n",
          "name,cost\nx,1\nname,cost\ny,2\nTotal,3\n\nSource\n",
          "# made by a script\n1.0 2e-1  3\n4 5 inf\n",
          "land,2019,2020\nx,$1,\"1,234\"\ny,$2,#DIV/0!\n",
          utf16(u"größe\t\U0001f39e\r\n1 234,5\tb\r\n"),
          gzip("x|y\nred|big\nblue|small\n")};
}

void read_csv(std::string_view bytes, Folder folder) {
  // The length picks the options, so that every byte stays a part of the file.
  io::CsvOptions options{.limits = limits};
  if (bytes.size() % 8 == 1) options.header = true;
  if (bytes.size() % 16 == 3) options.encoding = "ISO-8859-1";
  if (bytes.size() % 16 == 2)
    options = {.decimal = ',', .header = false, .skip_lines = {3}, .missing = {"x"}, .limits = limits};
  const io::Table table = io::load_csv(folder.write("input", bytes), options);
  for (const io::Column& column : table.columns) {
    require(column.values.shape() == Shape{table.rows()} && table.rows() > 0, "the columns differ in length");
    require(&table.column(column.name) == &column, "two columns have one name");
  }
}

Seeds exif_seeds(Folder /*folder*/) { return {exif(6, true), "Exif\0\0"s + exif(3, false)}; }

void read_exif(std::string_view bytes, Folder /*folder*/) {
  const int orientation = io::exif_orientation(bytes);
  require(orientation >= 1 && orientation <= 8, "the orientation is out of range");
}

void read_image(std::string_view bytes, Folder /*folder*/) {
  io::decode_image(
      std::as_bytes(std::span(bytes)),
      {.channels = static_cast<int>(bytes.size() % 5), .as_float = bytes.size() % 3 == 0, .limits = limits});
}

Seeds image_seeds(Folder folder) {
  const std::string colour = png({1, 2, 4, 3}, "\0\x10"s, png_chunk("PLTE", "\1\2\3\4\5\6"));
  const Tensor pixels = io::load_image(folder.write("input", colour));
  return {colour, png({2, 2, 8, 0, true}, "\0\1\0\2\0\3\4"s, png_chunk("eXIf", exif(7, true))),
          png({1, 1, 16, 4}, "\0\1\2\3\4"s),
          with_exif(text_of(io::encode_jpeg(pixels, {50})), exif(8, false))};
}

/// Each manifest takes all 16 bytes of the one shard.
Seeds tfjs_seeds(Folder /*folder*/) {
  const auto model = [](const std::string& topology, const std::string& weights) {
    return R"({"modelTopology":)" + topology + R"(,"weightsManifest":[{"paths":["./w"],"weights":[)" +
           weights + "]}]}";
  };
  const auto weight = [](const std::string& name, const std::string& shape,
                         const std::string& dtype = "float32") {
    return R"({"name":")" + name + R"(","shape":)" + shape + R"(,"dtype":")" + dtype + R"("})";
  };
  const auto layer = [](const std::string& type, const std::string& config, const std::string& from = "") {
    return R"({"class_name":")" + type + R"(","config":{)" + config + "}" +
           (from.empty() ? "" : R"(,"inbound_nodes":[[)" + from + "]]") + "}";
  };
  const std::string convolutions =
      layer("Conv2DTranspose",
            R"("name":"c","filters":1,"kernel_size":[1,1],"strides":2,"output_padding":[1,0],)"
            R"("padding":"same","activation":"relu","batch_input_shape":[null,4,4,1])") +
      "," + layer("Cropping2D", R"("cropping":[[1,0],2],"data_format":"channels_first")") + "," +
      layer("BatchNormalization", R"("name":"b","axis":[3],"scale":false,"center":false)") + "," +
      layer("MaxPooling1D", R"("pool_size":[2],"strides":null)") + "," +
      layer("Dropout", R"("rate":0.5,"noise_shape":[null,1])");
  const std::string cell = layer("SimpleRNNCell", R"("units":1,"use_bias":false)");
  const std::string calls =
      layer("InputLayer", R"("name":"x","batch_shape":[null,2,1],"dtype":"int32")") + "," +
      layer("Bidirectional",
            R"("name":"r","merge_mode":"sum","layer":)" +
                layer("RNN", R"("name":"n","stateful":true,"cell":)" + cell),
            R"(["x",0,0,{"training":false}])") +
      "," +
      layer("Sequential",
            R"("name":"s","layers":[)" + layer("TimeDistributed", R"("layer":)" + layer("ELU", "")) + "]",
            R"(["r",0,0])") +
      "," + layer("Dot", R"("name":"y","axes":[1,1])", R"(["s",1,0],{"config":{"keras_history":["x",0,0]}})");
  return {
      model(
          R"({"node":[{"name":"x","op":"Placeholder","attr":{"dtype":{"type":"DT_FLOAT"},)"
          R"("shape":{"shape":{"dim":[{"size":"-1"},{"size":"2"}]}}}},{"name":"w","op":"Const"},{"name":"i","op":"Const"},)"
          R"({"name":"c","op":"_FusedConv2D","input":["x","w","w"],"attr":{"strides":{"list":{"i":["1","2","2","1"]}},)"
          R"("padding":{"s":"RVhQTElDSVQ="},"explicit_paddings":{"list":{"i":[0,0,1,1,1,1,0,0]}},)"
          R"("fused_ops":{"list":{"s":["Qmlhc0FkZA==",[82,101,108,117]]}}}},{"name":"s","op":"Shape","input":["c:0","^x"]},)"
          R"({"name":"j","op":"ConcatV2","input":["s","s","i"]},{"name":"y","op":"Reshape","input":["c","j"]}]},)"
          R"("signature":{"inputs":{"x:0":{}},"outputs":{"out":{"name":"y:0"}}})",
          weight("text", "[1]", "string") + "," + weight("i", "[]", "int32") +
              R"(,{"name":"w","shape":[1,1,3,1],"dtype":"float32","quantization":{"dtype":"uint16","min":-1,"scale":0.5}})"),
      model(layer("Sequential", R"("layers":[)" + convolutions + "]"),
            weight("c/kernel", "[1,1,1,1]") + "," + weight("c/bias:0", "[1]") + "," +
                weight("m/b/moving_mean", "[1]") + "," + weight("b/moving_variance", "[1]")),
      model(R"({"keras_version":"3","model_config":)" +
                layer("Functional",
                      R"("layers":[)" + calls + R"(],"input_layers":["x",0,0],"output_layers":[["y",0,0]])") +
                "}",
            weight("r/forward_n/c/kernel", "[1,1]") + "," +
                weight("r/forward_n/c/recurrent_kernel", "[1,1]") + "," +
                weight("r/backward_n/kernel", "[1,1]") + "," +
                weight("r/backward_n/recurrent_kernel", "[1,1]"))};
}

/// The model is not run: a valid one may ask for any amount of time and memory.
void read_tfjs(std::string_view bytes, Folder folder) {
  folder.write("w",
               "\2\0\0\0ab\0\0\0\0"
               "123456"s);
  const io::TfjsModel model = io::load_tfjs(folder.write("input", bytes), {.limits = limits});
  require(!model.outputs().empty() && model.parameters().size() <= model.state().size(),
          "the model is unsound");
}

std::vector<std::string> onnx_seeds(Folder /*folder*/) {
  using namespace proto;
  const std::string branch = node("Neg", {"c"}, {"n"}) + output("n");
  return {
      model(input("x", {-1, 1, 3}) + initializer("w", ones({1, 1, 1})) + initializer("s", tensor({0, -1})) +
            node("Conv", {"x", "w"}, {"c"}, integers("pads", {1, 0}) + text("auto_pad", "NOTSET")) +
            node("If", {"s"}, {"i"}, graph("then_branch", branch) + graph("else_branch", branch)) +
            node("LSTM", {"i", "w", "w"}, {"", "y"}, real("clip", 1) + integer("layout", 0)) + output("y")),
      model(external("e", {2}, {{"location", "w"}, {"offset", "2"}}) + stored("h", 10, {1}, field(5, 15360)) +
            stored("q", 22, {3}, field(9, "ab")) + node("own.F", {"e", "h"}, {"y"}) + output("y") +
            output("q")) +
          function("F", {"a", "b"}, node("Add", {"a", "b"}, {"r"}))};
}

/// Nor is this one run.
void read_onnx(std::string_view bytes, Folder folder) {
  folder.write("w", "0123456789");
  const io::OnnxModel model = io::load_onnx(folder.write("input", bytes), {.limits = limits});
  require(!model.outputs().empty() && model.parameters().size() <= model.state().size(),
          "the model is unsound");
}

}  // namespace

std::vector<Target> targets() {
  return {
      {"safetensors", safetensors_seeds,
       [](std::string_view bytes, Folder folder) {
         io::load_safetensors(folder.write("input", bytes), {.limits = limits});
       }},
      {"npy", npy_seeds,
       [](std::string_view bytes, Folder folder) {
         io::load_npy(folder.write("input", bytes), {.limits = limits});
       }},
      {"npz", npz_seeds,
       [](std::string_view bytes, Folder folder) {
         io::load_npz(folder.write("input", bytes), {.limits = limits});
       }},
      {"idx", idx_seeds,
       [](std::string_view bytes, Folder folder) {
         io::load_idx(folder.write("input", bytes), {.limits = limits});
       }},
      {"csv", csv_seeds, read_csv},
      {"exif", exif_seeds, read_exif},
      {"image", image_seeds, read_image},
      {"tfjs", tfjs_seeds, read_tfjs},
      {"onnx", onnx_seeds, read_onnx},
  };
}

bool accepts(const Target& target, std::string_view bytes, const TemporaryFolder& folder) try {
  target.read(bytes, folder);
  return true;
} catch (const io::FileError&) {
  return false;
}

}  // namespace reel::test::fuzz

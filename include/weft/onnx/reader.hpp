// Reads an ONNX file with protozero. The numbers of the fields are those of onnx.proto.
#pragma once

#include <bit>
#include <filesystem>
#include <memory>
#include <protozero/pbf_reader.hpp>
#include <string>
#include <utility>
#include <vector>

#include "weft/onnx/external_data.hpp"

namespace weft::detail::onnx {

class Reader {
 public:
  static ModelProto read(const std::filesystem::path& path, io::Use use) {
    try {
      return Reader(path, use).model();
    } catch (const protozero::exception& damage) {
      fail(std::string("it is damaged, or no ONNX file: protobuf gave ") + damage.what());
    }
  }

 private:
  using Message = protozero::pbf_reader;
  using Wire = protozero::pbf_wire_type;

  /// A tensor of up to this many bytes is not read from the file again.
  static constexpr std::size_t few_bytes = 4096;

  Reader(const std::filesystem::path& path, io::Use use)
      : file_(std::make_shared<io::InputFile>(path, use)), external_(path) {
    if (file_->size() > largest_file) fail("it is over the limit of 2 GiB. Store its weights as external data");
    contents_ = std::make_unique_for_overwrite<char[]>(file_->size());
    file_->read(0, contents_.get(), file_->size());
  }

  static void expect(const Message& in, Wire wire) {
    if (in.wire_type() != wire)
      fail("it is damaged, or no ONNX file: field " + std::to_string(in.tag()) + " has the wrong encoding");
  }

  std::string_view bytes(Message& in) {
    expect(in, Wire::length_delimited);
    if (++fields_ > most_fields) fail_at_limit("it has more parts than the limit of ", most_fields);
    const protozero::data_view view = in.get_view();
    return {view.data(), view.size()};
  }

  Message message(Message& in) {
    const std::string_view view = bytes(in);
    return {view.data(), view.size()};
  }

  static Index integer(Message& in) {
    expect(in, Wire::varint);
    return in.get_int64();
  }

  // A list of numbers may come packed, or one number at a time.
  static void append(Message& in, std::vector<Index>& list) {
    if (in.wire_type() != Wire::length_delimited) return list.push_back(integer(in));
    for (const Index each : in.get_packed_int64()) list.push_back(each);
  }

  static void append(Message& in, std::vector<float>& list) {
    if (in.wire_type() == Wire::fixed32) return list.push_back(in.get_float());
    expect(in, Wire::length_delimited);
    for (const float each : in.get_packed_float()) list.push_back(each);
  }

  static void append(Message& in, std::vector<double>& list) {
    if (in.wire_type() == Wire::fixed64) return list.push_back(in.get_double());
    expect(in, Wire::length_delimited);
    for (const double each : in.get_packed_double()) list.push_back(each);
  }

  std::string domain(Message& in) {
    const std::string_view name = bytes(in);
    return std::string(name == "ai.onnx" ? "" : name);
  }

  ModelProto model() {
    ModelProto model;
    bool has_graph = false;
    for (Message in(contents_.get(), file_->size()); in.next();) {
      has_graph = has_graph || in.tag() == 7;
      switch (in.tag()) {
        case 7: model.graph = graph(message(in), 0); break;
        case 8: add_opset(message(in), model.opsets); break;
        case 25: add_function(message(in), model); break;
        default: in.skip();
      }
    }
    if (!has_graph || model.opsets.empty()) fail("it is damaged, or no ONNX file: it lacks a graph or its opsets");
    return model;
  }

  void add_opset(Message in, Opsets& opsets) {
    std::string name;
    Index version = 0;
    while (in.next()) {
      switch (in.tag()) {
        case 1: name = domain(in); break;
        case 2: version = integer(in); break;
        default: in.skip();
      }
    }
    opsets[name] = version;
  }

  void add_function(Message in, ModelProto& model) {
    FunctionProto function;
    NodeProto caller;
    while (in.next()) {
      switch (in.tag()) {
        case 1: caller.type = bytes(in); break;
        case 4: function.body.inputs.emplace_back().name = bytes(in); break;
        case 5: function.body.outputs.emplace_back().name = bytes(in); break;
        case 7: function.body.nodes.push_back(node(message(in), 0)); break;
        case 9: add_opset(message(in), function.opsets); break;
        case 10: caller.domain = domain(in); break;
        case 11: function.defaults.push_back(attribute(message(in), 0)); break;
        case 13: caller.overload = bytes(in); break;
        default: in.skip();
      }
    }
    model.functions[{caller.domain, caller.type, caller.overload}] = std::move(function);
  }

  GraphProto graph(Message in, int depth) {
    if (depth > deepest_nesting) fail_at_limit("its graphs nest deeper than the limit of ", deepest_nesting);
    GraphProto graph;
    while (in.next()) {
      switch (in.tag()) {
        case 1: graph.nodes.push_back(node(message(in), depth)); break;
        case 5: graph.initializers.push_back(tensor(message(in))); break;
        case 11: graph.inputs.push_back(value_info(message(in))); break;
        case 12: graph.outputs.push_back(value_info(message(in))); break;
        case 15: fail("sparse initializers are not supported");
        default: in.skip();
      }
    }
    return graph;
  }

  NodeProto node(Message in, int depth) {
    if (++nodes_ > most_nodes) fail_at_limit("it has more nodes than the limit of ", most_nodes);
    NodeProto node;
    while (in.next()) {
      switch (in.tag()) {
        case 1: node.inputs.emplace_back(bytes(in)); break;
        case 2: node.outputs.emplace_back(bytes(in)); break;
        case 3: node.name = bytes(in); break;
        case 4: node.type = bytes(in); break;
        case 5: node.attributes.push_back(attribute(message(in), depth)); break;
        case 7: node.domain = domain(in); break;
        case 8: node.overload = bytes(in); break;
        default: in.skip();
      }
    }
    return node;
  }

  Attribute attribute(Message in, int depth) {
    Attribute attribute;
    Index type = 0;
    while (in.next()) {
      switch (in.tag()) {
        case 1: attribute.name = bytes(in); break;
        case 2:
        case 7: append(in, attribute.numbers); break;
        case 3:
        case 8: append(in, attribute.integers); break;
        case 4:
        case 9: attribute.texts.emplace_back(bytes(in)); break;
        case 5: attribute.tensor = std::make_shared<StoredTensor>(tensor(message(in))); break;
        case 6: attribute.graph = std::make_shared<GraphProto>(graph(message(in), depth + 1)); break;
        case 20: type = integer(in); break;
        case 21: attribute.reference = bytes(in); break;
        default: in.skip();
      }
    }
    // Some writers leave out a value that is zero or empty.
    if (type == 1) attribute.numbers.resize(1);
    if (type == 2) attribute.integers.resize(1);
    if (type == 3) attribute.texts.resize(1);
    return attribute;
  }

  ValueInfo value_info(Message in) {
    ValueInfo info;
    while (in.next()) {
      switch (in.tag()) {
        case 1: info.name = bytes(in); break;
        case 2: read_type(message(in), info); break;
        default: in.skip();
      }
    }
    return info;
  }

  void read_type(Message in, ValueInfo& info) {
    static const std::map<std::uint32_t, const char*> kinds{
        {1, ""}, {4, "sequence"}, {5, "map"}, {8, "sparse tensor"}, {9, "optional"}};
    while (in.next()) {
      if (kinds.contains(in.tag())) info.kind = kinds.at(in.tag());
      if (in.tag() != 1) {
        in.skip();
        continue;
      }
      for (Message tensor = message(in); tensor.next();) {
        switch (tensor.tag()) {
          case 1: info.type = integer(tensor); break;
          case 2: info.shape = dimensions(message(tensor)); break;
          default: tensor.skip();
        }
      }
    }
  }

  std::vector<Dimension> dimensions(Message in) {
    std::vector<Dimension> all;
    while (in.next(1)) {
      Dimension& dimension = all.emplace_back();
      for (Message own = message(in); own.next();) {
        switch (own.tag()) {
          case 1: dimension.extent = std::max(integer(own), dyn); break;
          case 2: dimension.name = bytes(own); break;
          default: own.skip();
        }
      }
    }
    return all;
  }

  /// The places where a tensor's elements may be.
  struct Payload {
    std::string_view raw;
    std::vector<Index> integers;  // also the bits of 16-bit floats
    std::vector<float> floats;
    std::vector<double> doubles;
    std::map<std::string, std::string> external;
    bool is_external = false;

    [[nodiscard]] std::string listed_bytes(DType type) const {
      std::string all;
      const auto add = [&](const auto& list) {
        for (const auto& each : list)
          all.append(reinterpret_cast<const char*>(&each), static_cast<std::size_t>(bytes_of(type)));
      };
      type == DType::f32 ? add(floats) : type == DType::f64 ? add(doubles) : add(integers);
      return all;
    }
  };

  void add_entry(Message in, std::map<std::string, std::string>& entries) {
    std::string key;
    std::string value;
    while (in.next()) {
      switch (in.tag()) {
        case 1: key = bytes(in); break;
        case 2: value = bytes(in); break;
        default: in.skip();
      }
    }
    entries[key] = value;
  }

  StoredTensor tensor(Message in) {
    StoredTensor tensor;
    Payload payload;
    std::vector<Index> dims;
    while (in.next()) {
      switch (in.tag()) {
        case 1: append(in, dims); break;
        case 2: tensor.type = integer(in); break;
        case 4: append(in, payload.floats); break;
        case 5:
        case 7:
        case 11: append(in, payload.integers); break;
        case 8: tensor.name = bytes(in); break;
        case 9: payload.raw = bytes(in); break;
        case 10: append(in, payload.doubles); break;
        case 13: add_entry(message(in), payload.external); break;
        case 14: payload.is_external = integer(in) == 1; break;
        default: in.skip();
      }
    }
    within("the tensor", tensor.name, [&] {
      for (const Index extent : dims) tensor.dims.push_back(extent);
      if (dtype_numbered(tensor.type)) take_elements(tensor, payload);
    });
    return tensor;
  }

  void take_elements(StoredTensor& tensor, const Payload& payload) {
    const auto count = static_cast<std::size_t>(byte_count("shape", tensor.dtype(), tensor.dims));
    if (payload.is_external) return count == 0 ? void() : external_.locate(tensor, count, payload.external);
    if (payload.raw.size() > few_bytes) {
      tensor.file = file_;
      tensor.offset = static_cast<std::size_t>(payload.raw.data() - contents_.get());
    } else {
      tensor.bytes = payload.raw.empty() ? payload.listed_bytes(tensor.dtype()) : payload.raw;
    }
    if (const std::size_t found = std::max(payload.raw.size(), tensor.bytes.size()); found != count)
      fail("it has " + std::to_string(found) + " bytes, but its shape needs " + std::to_string(count));
  }

  std::shared_ptr<const io::InputFile> file_;
  ExternalData external_;
  std::unique_ptr<char[]> contents_;
  std::size_t fields_ = 0;
  int nodes_ = 0;
};

}  // namespace weft::detail::onnx

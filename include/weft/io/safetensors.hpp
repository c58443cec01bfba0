// safetensors files: named tensors behind a JSON header.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/io/bytes.hpp"
#include "weft/io/file.hpp"
#include "weft/io/json.hpp"
#include "weft/session/listing.hpp"

namespace weft {
namespace detail::io {

/// The limit of the format's own library.
inline constexpr std::size_t longest_safetensors_header = 100'000'000;
inline constexpr const char* metadata_key = "__metadata__";

using Metadata = std::map<std::string, std::string>;
using RawTensors = std::map<std::string, RawTensor>;

inline std::string safetensors_type(DType dtype) {
  if (dtype == DType::boolean) return "BOOL";
  return (dtype == DType::bf16 ? "BF"
          : is_floating(dtype) ? "F"
          : is_unsigned(dtype) ? "U"
                               : "I") +
         std::to_string(8 * bytes_of(dtype));
}

inline DType supported_dtype(std::string_view name, const auto& spelling) {
  if (const auto dtype = dtype_spelled(name, spelling)) return *dtype;
  fail("the element type " + in_quotes(name) + " is not supported");
}

/// `start` holds the first nine bytes of a file of `size` bytes, or all of a shorter one.
inline std::size_t header_length(std::string_view start, std::size_t size) {
  if (size < 9) fail("the file is truncated: it ends before its header");
  const std::uint64_t length = read_unsigned(start.substr(0, 8));
  if (start[8] != '{') fail("it is not a safetensors file");
  if (length > longest_safetensors_header) fail("the header is over the limit of 100,000,000 bytes");
  if (length > size - 8) fail("the file is truncated: it ends within its header");
  return length;
}

/// A copy of a whole file, unless its start shows that to be in vain.
inline Contents read_safetensors(const std::filesystem::path& path) {
  const InputFile file(path);
  header_length(file.copy(std::min<std::size_t>(file.size(), 9)).bytes, file.size());
  return file.copy(file.size());
}

/// A file's header, checked against its length. It reads none of the data.
class SafetensorsIndex {
 public:
  struct Entry {
    std::string dtype;
    std::vector<Index> shape;
    std::string_view bytes;
  };
  std::map<std::string, Entry, std::less<>> entries;
  Metadata metadata;

  explicit SafetensorsIndex(std::string_view file) {
    const std::size_t length = header_length(file, file.size());
    const Json header = within("the header", [&] { return parse_json(file.substr(8, length)); });
    const std::string_view data = file.substr(8 + length);
    for (auto item = header.begin(); item != header.end(); ++item) {
      const JsonField field(item.value(), item.key());
      if (item.key() == metadata_key)
        read_metadata(field);
      else
        entries[item.key()] = within("tensor " + in_quotes(item.key()), [&] { return read_entry(field, data); });
    }
    expect_covered(data);
  }

  /// Types and ranks are judged only here, so that a tensor that weft cannot hold does not hide the others.
  [[nodiscard]] RawTensor at(std::string_view name) const {
    const auto found = entries.find(name);
    if (found == entries.end())
      fail("there is no tensor " + in_quotes(name) +
           listing("tensors", entries, &decltype(entries)::value_type::first));
    const Entry& entry = found->second;
    return within("tensor " + in_quotes(name), [&] {
      RawTensor x{supported_dtype(entry.dtype, safetensors_type), {}, entry.bytes};
      for (const Index extent : entry.shape) x.dims.push_back(extent);
      if (const Index needed = byte_count("tensor", x.dtype, x.dims); needed != std::ssize(entry.bytes))
        fail("shape " + shape_text(x.dims) + " needs " + std::to_string(needed) + " bytes, but it has " +
             std::to_string(entry.bytes.size()));
      return x;
    });
  }

 private:
  void read_metadata(const JsonField& field) {
    field.expect(field->is_object() || field->is_null(), "an object");
    for (auto item = field->begin(); item != field->end(); ++item)
      metadata[item.key()] = JsonField(item.value(), item.key()).text();
  }

  static Entry read_entry(const JsonField& field, std::string_view data) {
    Entry entry{field["dtype"].text(), {}, {}};
    for (const JsonField& extent : field["shape"].list()) entry.shape.push_back(extent.extent());
    const std::vector<JsonField> offsets = field["data_offsets"].pair();
    const std::uint64_t begin = offsets[0].natural();
    const std::uint64_t end = offsets[1].natural();
    if (begin > end) fail("its data end before they begin");
    if (end > data.size())
      fail("the file is truncated: it has " + std::to_string(data.size()) + " bytes of data, and needs " +
           std::to_string(end));
    entry.bytes = data.substr(begin, end - begin);
    return entry;
  }

  void expect_covered(std::string_view data) const {
    std::vector<std::pair<const char*, std::size_t>> ranges;
    ranges.reserve(entries.size());
    for (const auto& [name, entry] : entries) ranges.emplace_back(entry.bytes.data(), entry.bytes.size());
    ranges.emplace_back(data.data() + data.size(), 0);
    std::ranges::sort(ranges);
    const char* covered = data.data();
    for (const auto& [begin, size] : ranges) {
      if (begin != covered) fail(begin < covered ? "two tensors overlap" : "some of the data belong to no tensor");
      covered += size;
    }
  }
};

inline void write_safetensors(const std::filesystem::path& path, const RawTensors& tensors, const Metadata& metadata) {
  if (tensors.contains(metadata_key)) fail("the format reserves the name " + in_quotes(metadata_key));
  Json header = Json::object();
  if (!metadata.empty()) header[metadata_key] = metadata;
  std::vector<const RawTensor*> in_order;
  std::size_t offset = 0;
  // With the widest elements first, every tensor is aligned and there are no gaps.
  for (const int width : {8, 4, 2, 1}) {
    for (const auto& [name, x] : tensors) {
      if (bytes_of(x.dtype) != width) continue;
      const std::size_t end = offset + static_cast<std::size_t>(byte_count("tensor", x.dtype, x.dims));
      header[name] = {{"dtype", safetensors_type(x.dtype)},
                      {"shape", std::vector<Index>(x.dims.begin(), x.dims.end())},
                      {"data_offsets", {offset, end}}};
      offset = end;
      in_order.push_back(&x);
    }
  }
  std::string text = json_text(header);
  while (text.size() % 8 != 0) text += ' ';
  if (text.size() > longest_safetensors_header) fail("the header is over the limit of 100,000,000 bytes");
  text.insert(0, unsigned_bytes(text.size(), 8));
  replace_file(path, [&](const Sink& sink) {
    sink(text);
    for (const RawTensor* x : in_order) x->pour(sink);
  });
}

}  // namespace detail::io

/// An open safetensors file. It is mapped into memory, so only the tensors that are asked for are read.
class Safetensors {
 public:
  /// A copy of one tensor.
  [[nodiscard]] AnyTensor at(std::string_view name) const {
    return detail::io::within(context_, [&] { return index_.at(name).copy(); });
  }
  [[nodiscard]] bool contains(std::string_view name) const { return index_.entries.contains(name); }
  [[nodiscard]] std::size_t size() const { return index_.entries.size(); }
  /// In sorted order.
  [[nodiscard]] std::vector<std::string> names() const {
    std::vector<std::string> all;
    all.reserve(index_.entries.size());
    for (const auto& [name, entry] : index_.entries) all.push_back(name);
    return all;
  }
  [[nodiscard]] std::map<std::string, std::string> metadata() const { return index_.metadata; }

 private:
  friend Safetensors load_safetensors(const std::filesystem::path& path);

  Safetensors(std::string context, detail::io::Contents file)
      : context_(std::move(context)), file_(std::move(file)), index_(file_.bytes) {}

  std::string context_;
  detail::io::Contents file_;
  detail::io::SafetensorsIndex index_;
};

/// Opens a file and reads its header.
[[nodiscard]] inline Safetensors load_safetensors(const std::filesystem::path& path) {
  const std::string context = "load_safetensors: " + path.string();
  return detail::io::within(context, [&] { return Safetensors(context, detail::io::map_file(path)); });
}

/// Writes tensors, views or expressions by name, and replaces any old file atomically.
inline void save_safetensors(const std::filesystem::path& path,
                             const std::vector<std::pair<std::string, AnyTensor>>& tensors,
                             const std::map<std::string, std::string>& metadata = {}) {
  using namespace detail::io;
  within("save_safetensors: " + path.string(), [&] {
    RawTensors raw;
    for (const auto& [name, x] : tensors)
      if (!raw.emplace(name, RawTensor::of(x)).second) detail::fail("two tensors are named " + in_quotes(name));
    write_safetensors(path, raw, metadata);
  });
}

}  // namespace weft

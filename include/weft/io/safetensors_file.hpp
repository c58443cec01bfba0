// The safetensors format: named tensors behind a JSON header, and the checksum that weft adds to it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/io/checksum.hpp"
#include "weft/io/file.hpp"
#include "weft/io/json.hpp"
#include "weft/io/schema.hpp"

namespace weft::detail::io {

/// The limit of the format's own library.
inline constexpr std::size_t longest_safetensors_header = 100'000'000;
inline constexpr const char* metadata_key = "__metadata__";

using Metadata = std::map<std::string, std::string>;
using RawTensors = std::map<std::string, RawTensor>;

inline std::string safetensors_type(DType dtype) {
  if (dtype == DType::boolean) return "BOOL";
  return (dtype == DType::bf16 ? "BF"
          : is_complex(dtype)  ? "C"
          : is_floating(dtype) ? "F"
          : is_unsigned(dtype) ? "U"
                               : "I") +
         std::to_string(8 * bytes_of(dtype));
}

inline DType supported_dtype(std::string_view name, const auto& spelling) {
  if (const auto dtype = dtype_spelled(name, spelling)) return *dtype;
  fail("the element type " + in_quotes(name) + " is not supported");
}

inline void add_tensor(RawTensors& tensors, const std::string& name, RawTensor x) {
  if (!tensors.emplace(name, std::move(x)).second) fail("two tensors are named " + in_quotes(name));
}

/// The checksum of a file. It does not depend on where the tensors lie, so another library may rewrite the file.
class Checksum {
 public:
  explicit Checksum(const Metadata& metadata)
      : crc_(metadata.contains(model_key) ? crc32(metadata.at(model_key)) : 0) {}

  /// The CRC before a tensor's elements and after them.
  struct Step {
    std::uint32_t before = 0, after = 0;
  };

  /// Takes the tensors in the order of their names. `pour(sink)` gives the elements.
  Step add(const std::string& name, std::string_view dtype, const auto& shape, const auto& pour) {
    std::string label = ('\n' + name + ' ').append(dtype);
    for (const Index extent : shape) label += ' ' + std::to_string(extent);
    const std::uint32_t before = crc_ = crc32(label + '\n', crc_);
    pour([&](std::string_view piece) { crc_ = crc32(piece, crc_); });
    return {before, crc_};
  }

  [[nodiscard]] std::string text() const { return std::to_string(crc_); }

 private:
  std::uint32_t crc_;
};

/// The elements of one tensor in an open file.
struct SavedBytes {
  std::shared_ptr<const InputFile> file;
  ByteRange place;
  std::optional<Checksum::Step> crc{};  // as they once had it

  void pour(const Sink& sink, ByteRange range) const {
    const ReadNext read_next = file->reader(place.begin + range.begin);
    if (!crc || file->is_held() || range.size() != place.size()) return pass_on(range.size(), read_next, sink);
    std::uint32_t found = crc->before;
    pass_on(range.size(), read_next, [&](std::string_view piece) {
      found = crc32(piece, found);
      sink(piece);
    });
    if (found != crc->after) InputFile::refuse_change();
  }
};

/// An open file whose header has been checked against its length. Its tensors keep it open.
class SafetensorsFile {
 public:
  struct Entry {
    std::string dtype;
    std::vector<Index> shape;
    std::shared_ptr<SavedBytes> bytes;
  };
  std::map<std::string, Entry, std::less<>> entries;
  Metadata metadata;

  template <class = void>
  SafetensorsFile(const std::filesystem::path& path, Use use);

  /// Checks the checksum, if there is one. Reading a tensor afterwards gives the same bytes, or an error.
  /// A file that was only just written gets that guard too, since its time might not show another write.
  void verify() {
    const auto saved = metadata.find(checksum_key);
    if (saved == metadata.end() && (use_ == Use::brief || !file_->is_fresh())) return;
    Checksum checksum(metadata);
    for (auto& [name, entry] : entries) {
      const std::optional<DType> dtype = dtype_spelled(entry.dtype, safetensors_type);
      SavedBytes& bytes = *entry.bytes;
      bytes.crc = checksum.add(name, dtype ? name_of(*dtype) : entry.dtype, entry.shape,
                               [&](const Sink& sink) { bytes.pour(sink, {0, bytes.place.size()}); });
    }
    if (saved != metadata.end() && saved->second != checksum.text())
      fail("the file is corrupt: its checksum is wrong. A program that changes its tensors on purpose must drop " +
           in_quotes(checksum_key) + " from the metadata");
  }

  /// Types and ranks are judged only here, so that a tensor that weft cannot hold does not hide the others.
  [[nodiscard]] RawTensor at(std::string_view name) const {
    const Entry& entry = tensor_named(name, entries);
    return within("tensor " + in_quotes(name), [&] {
      RawTensor x{
          supported_dtype(entry.dtype, safetensors_type), {}, {}, std::bind_front(&SavedBytes::pour, entry.bytes)};
      for (const Index extent : entry.shape) x.dims.push_back(extent);
      if (x.size() != entry.bytes->place.size())
        fail("shape " + shape_text(x.dims) + " needs " + std::to_string(x.size()) + " bytes, but it has " +
             std::to_string(entry.bytes->place.size()));
      return x;
    });
  }

 private:
  [[nodiscard]] std::size_t header_length() const {
    if (file_->size() < 9) fail("the file is truncated: it ends before its header");
    const std::string start = file_->text(0, 9);
    const std::uint64_t length = read_unsigned(start.substr(0, 8));
    if (start[8] != '{') fail("it is not a safetensors file");
    if (length > longest_safetensors_header) fail("the header is over the limit of 100,000,000 bytes");
    if (length > file_->size() - 8) fail("the file is truncated: it ends within its header");
    return length;
  }

  void read_metadata(const JsonField& field) {
    field.expect(field->is_object() || field->is_null(), "an object");
    for (auto item = field->begin(); item != field->end(); ++item)
      metadata[item.key()] = JsonField(item.value(), item.key()).text();
  }

  [[nodiscard]] Entry read_entry(const JsonField& field, ByteRange data) const {
    Entry entry{field["dtype"].text(), {}, {}};
    for (const JsonField& extent : field["shape"].list()) entry.shape.push_back(extent.extent());
    const std::vector<JsonField> offsets = field["data_offsets"].pair();
    const std::uint64_t begin = offsets[0].natural();
    const std::uint64_t end = offsets[1].natural();
    if (begin > end) fail("its data end before they begin");
    if (end > data.size())
      fail("the file is truncated: it has " + std::to_string(data.size()) + " bytes of data, and needs " +
           std::to_string(end));
    entry.bytes = std::make_shared<SavedBytes>(SavedBytes{file_, {data.begin + begin, data.begin + end}});
    return entry;
  }

  void expect_covered(ByteRange data) const {
    std::vector<std::pair<std::size_t, std::size_t>> ranges{{data.end, data.end}};
    for (const auto& [name, entry] : entries) ranges.emplace_back(entry.bytes->place.begin, entry.bytes->place.end);
    std::ranges::sort(ranges);
    for (std::size_t covered = data.begin; const auto& [begin, end] : ranges) {
      if (begin != covered) fail(begin < covered ? "two tensors overlap" : "some of the data belong to no tensor");
      covered = end;
    }
  }

  std::shared_ptr<const InputFile> file_;
  Use use_;
};

template <class>
SafetensorsFile::SafetensorsFile(const std::filesystem::path& path, Use use)
    : file_(std::make_shared<const InputFile>(path, use)), use_(use) {
  const std::size_t length = header_length();
  const Json header = within("the header", [&] { return parse_json(file_->text(8, length)); });
  const ByteRange data{8 + length, file_->size()};
  for (auto item = header.begin(); item != header.end(); ++item) {
    const JsonField field(item.value(), item.key());
    if (item.key() == metadata_key)
      read_metadata(field);
    else
      entries[item.key()] = within("tensor " + in_quotes(item.key()), [&] { return read_entry(field, data); });
  }
  expect_covered(data);
}

/// If the metadata have the checksum's key, it gets the value that these tensors need.
template <class = void>
void write_safetensors(const std::filesystem::path& path, const RawTensors& tensors, Metadata metadata) {
  if (tensors.contains(metadata_key)) fail("the format reserves the name " + in_quotes(metadata_key));
  if (metadata.contains(checksum_key)) {
    Checksum checksum(metadata);
    for (const auto& [name, x] : tensors)
      checksum.add(name, name_of(x.dtype), x.dims, [&x = x](const Sink& sink) { x.pour(sink); });
    metadata[checksum_key] = checksum.text();
  }
  Json header = Json::object();
  if (!metadata.empty()) header[metadata_key] = metadata;
  std::vector<const RawTensor*> in_order;
  std::size_t offset = 0;
  // With the widest elements first, every tensor is aligned and there are no gaps.
  for (const int width : {16, 8, 4, 2, 1}) {
    for (const auto& [name, x] : tensors) {
      if (bytes_of(x.dtype) != width) continue;
      const std::size_t end = offset + x.size();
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
  write_file(path, [&](const Sink& sink) {
    sink(text);
    for (const RawTensor* x : in_order) x->pour(sink);
  });
}

#ifdef WEFT_DETAIL_EXTERN_IO
WEFT_DETAIL_EXTERN_IO template SafetensorsFile::SafetensorsFile(const std::filesystem::path& path, Use use);
WEFT_DETAIL_EXTERN_IO template void write_safetensors(const std::filesystem::path& path, const RawTensors& tensors,
                                                      Metadata metadata);
#endif

}  // namespace weft::detail::io

// Reads zip archives as PKWARE's APPNOTE defines them: stored or deflated, with or without the zip64 extensions.
#pragma once

#ifdef WEFT_USE_ZLIB
#include <zlib.h>
#endif

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/io/checksum.hpp"
#include "weft/io/file.hpp"

namespace weft::detail::io {

inline void expect_sound_zip(bool holds, const char* problem) {
  if (!holds) fail(std::string("the zip archive is damaged: ") + problem);
}

/// Takes the fields of a record in turn.
class ZipFields {
 public:
  explicit ZipFields(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] bool empty() const { return rest_.empty(); }
  std::string_view take(std::size_t count) {
    expect_sound_zip(count <= rest_.size(), "a record is cut short");
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }
  std::uint64_t number(std::size_t bytes) { return read_unsigned(take(bytes)); }
  /// Skips the signature and `skipped` bytes after it.
  void start(std::string_view signature, std::size_t skipped) {
    expect_sound_zip(take(signature.size()) == signature, "a record lacks its signature");
    take(skipped);
  }

 private:
  std::string_view rest_;
};

inline ByteRange zip_range(const InputFile& file, std::uint64_t offset, std::uint64_t count) {
  expect_sound_zip(offset <= file.size() && count <= file.size() - offset, "a part lies beyond its end");
  return {offset, offset + count};
}

inline std::string zip_record(const InputFile& file, std::uint64_t offset, std::uint64_t count) {
  return file.text(zip_range(file, offset, count).begin, count);
}

/// What the central directory says of one file.
struct ZipMember {
  static constexpr std::uint64_t stored = 0, deflated = 8;

  std::string name;
  std::uint64_t flags = 0, method = 0, crc = 0, packed_size = 0, size = 0, offset = 0;

  explicit ZipMember(ZipFields& directory) {
    directory.start("PK\1\2", 4);
    flags = directory.number(2);
    method = directory.number(2);
    directory.take(4);  // the time
    crc = directory.number(4);
    packed_size = directory.number(4);
    size = directory.number(4);
    const std::uint64_t name_length = directory.number(2);
    const std::uint64_t extra_length = directory.number(2);
    const std::uint64_t comment_length = directory.number(2);
    directory.take(8);  // the disk and the attributes
    offset = directory.number(4);
    name = directory.take(name_length);
    for (std::string_view extra = directory.take(extra_length); extra.size() >= 4;) {
      ZipFields fields(extra);
      const bool is_zip64 = fields.number(2) == 1;
      const std::string_view content = fields.take(fields.number(2));
      extra.remove_prefix(4 + content.size());
      ZipFields wide(content);
      for (std::uint64_t* field : {&size, &packed_size, &offset})
        if (is_zip64 && *field == UINT32_MAX) *field = wide.number(8);
    }
    directory.take(comment_length);
  }
};

inline std::vector<ZipMember> zip_members(const InputFile& file) {
  constexpr std::size_t end_length = 22;
  constexpr std::size_t locator_length = 20;
  constexpr std::size_t longest_directory = 100'000'000;
  const std::size_t tail_length = std::min(file.size(), locator_length + end_length + UINT16_MAX);
  const std::string tail = file.text(file.size() - tail_length, tail_length);
  const std::size_t at = tail_length < end_length ? std::string::npos : tail.rfind("PK\5\6", tail_length - end_length);
  if (at == std::string::npos)
    fail(file.size() > 1 && file.text(0, 2) == "PK" ? "the file is truncated: it has no zip directory"
                                                    : "it is not a zip archive");
  const bool is_zip64 = at >= locator_length && tail.substr(at - locator_length, 4) == "PK\6\7";
  const std::string record =
      is_zip64 ? zip_record(file, read_unsigned(tail.substr(at - locator_length + 8, 8)), 56) : tail.substr(at);
  ZipFields end(record);
  is_zip64 ? end.start("PK\6\6", 28) : end.start("PK\5\6", 6);
  const std::uint64_t count = end.number(is_zip64 ? 8 : 2);
  const std::uint64_t length = end.number(is_zip64 ? 8 : 4);
  if (length > longest_directory) fail("the zip directory is over the limit of 100,000,000 bytes");
  const std::string bytes = zip_record(file, end.number(is_zip64 ? 8 : 4), length);
  std::vector<ZipMember> members;
  for (ZipFields directory(bytes); !directory.empty();) members.emplace_back(directory);
  expect_sound_zip(members.size() == count, "its directory has the wrong number of files");
  return members;
}

/// Reads what the file's bytes in the range stand for.
inline ReadNext inflated_bytes([[maybe_unused]] const InputFile& file, [[maybe_unused]] ByteRange range) {
#ifdef WEFT_USE_ZLIB
  const std::shared_ptr<z_stream> stream(new z_stream{}, [](z_stream* done) {
    inflateEnd(done);
    delete done;
  });
  if (inflateInit2(stream.get(), -MAX_WBITS) != Z_OK) fail("zlib cannot start");
  return [&file, range, stream, packed = std::make_shared<std::string>()](char* to, std::size_t count) mutable {
    stream->next_out = reinterpret_cast<Bytef*>(to);
    stream->avail_out = static_cast<uInt>(count);
    while (stream->avail_out > 0) {
      if (stream->avail_in == 0) {
        *packed = file.text(range.begin, std::min(piece_bytes, range.size()));
        range.begin += packed->size();
        stream->next_in = reinterpret_cast<Bytef*>(packed->data());
        stream->avail_in = static_cast<uInt>(packed->size());
      }
      const int status = inflate(stream.get(), Z_NO_FLUSH);
      expect_sound_zip(status == Z_OK || (status == Z_STREAM_END && stream->avail_out == 0), "its data do not inflate");
    }
  };
#else
  fail("it is compressed, which needs zlib. Build with -DWEFT_USE_ZLIB, and link with -lz");
#endif
}

/// Returns `use(read_next)`, once all the member's bytes have proved to have their checksum.
auto read_member(const InputFile& file, const ZipMember& member, const auto& use) {
  if (member.flags % 2 != 0) fail("it is encrypted");
  const bool is_stored = member.method == ZipMember::stored;
  if (!is_stored && member.method != ZipMember::deflated)
    fail("its compression method is " + std::to_string(member.method) + ", and not stored or deflated");
  constexpr std::size_t header_length = 30;
  const std::string bytes = zip_record(file, member.offset, header_length);
  ZipFields header(bytes);
  header.start("PK\3\4", 22);
  const std::uint64_t name_length = header.number(2);
  const ByteRange packed =
      zip_range(file, member.offset + header_length + name_length + header.number(2), member.packed_size);
  expect_sound_zip(file.text(member.offset + header_length, name_length) == member.name, "a file has two names");
  // Deflate makes at most 258 bytes of two bits. So a small file cannot ask for much memory.
  expect_sound_zip(member.size / (is_stored ? 1 : 1032) <= packed.size(), "a file is shorter than its directory says");

  const ReadNext unpack = is_stored ? file.reader(packed.begin) : inflated_bytes(file, packed);
  std::uint32_t crc = 0;
  std::size_t left = member.size;
  const ReadNext read_next = [&](char* to, std::size_t count) {
    unpack(to, count);
    crc = io::crc32({to, count}, crc);
    left -= count;
  };
  auto result = use(read_next);
  pass_on(left, read_next, [](std::string_view /*piece*/) {});
  expect_sound_zip(crc == member.crc, "a checksum is wrong");
  return result;
}

}  // namespace weft::detail::io

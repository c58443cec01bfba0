// What weft asks of an operating system's files. posix_file.hpp and windows_file.hpp answer, and file.hpp has it all.
//
// Nothing here throws. A call that fails says so in its result, and `last_error` says why.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>
#include <system_error>
#include <utility>

namespace weft::detail::os {

using Path = std::filesystem::path;

/// macOS refuses a read or a write of 2 GiB, and Windows counts the bytes in 32 bits.
inline constexpr std::size_t most_bytes_in_a_call = std::size_t{1} << 30;

/// Only the last two make a file, and they refuse one that exists. None of them changes a file's contents.
enum class Access : std::uint8_t { read, write, create, create_private };

enum class Lease : std::uint8_t { taken, writer_at_work, unavailable };

struct FileTime {
  std::int64_t seconds = 0, nanoseconds = 0;  // since 1970

  bool operator==(const FileTime&) const = default;
};

struct FileRights {
  std::uint32_t mode = 0, owner = 0, group = 0;

  bool operator==(const FileRights&) const = default;
};

struct FileStatus {
  bool is_regular = false;
  std::size_t size = 0, links = 0;
  std::pair<std::uint64_t, std::uint64_t> identity{};  // its device, and its number there
  FileTime written{}, changed{};                       // its contents, and anything about it
  FileRights rights{};
};

/// An open file, unless opening it failed.
class File {
 public:
  File() = default;
  inline File(const Path& path, Access access);
  File(File&& other) noexcept : handle_(std::exchange(other.handle_, -1)) {}
  File& operator=(File&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  inline ~File();

  [[nodiscard]] bool is_open() const { return handle_ != -1; }
  [[nodiscard]] inline std::optional<FileStatus> status() const;
  /// Whether it belongs to this user or the administrator.
  [[nodiscard]] inline bool is_trusted() const;

  /// How many bytes there were. That is fewer than `count` only at the end of the file.
  [[nodiscard]] std::optional<std::size_t> read(std::size_t offset, char* to, std::size_t count) const {
    std::size_t done = 0;
    while (done < count) {
      const std::ptrdiff_t got = read_some(offset + done, to + done, capped(count - done));
      if (got < 0) return std::nullopt;
      if (got == 0) break;
      done += static_cast<std::size_t>(got);
    }
    return done;
  }

  /// Goes on from the last write, or from `seek`.
  [[nodiscard]] bool write(std::string_view bytes) const {
    while (!bytes.empty()) {
      const std::ptrdiff_t written = write_some(bytes.substr(0, most_bytes_in_a_call));
      if (written < 0) return false;
      bytes.remove_prefix(static_cast<std::size_t>(written));
    }
    return true;
  }

  [[nodiscard]] inline bool seek(std::size_t offset) const;
  [[nodiscard]] inline bool truncate(std::size_t size) const;
  /// Waits until what was written is on the disk.
  [[nodiscard]] inline bool sync() const;
  /// Fails only if the system can tell that the file has no room to grow to this size.
  [[nodiscard]] inline bool reserve(std::size_t size) const;

  /// A lease makes writers wait.
  [[nodiscard]] inline Lease take_lease() const;
  inline void end_lease() const;
  /// Waits until no other writer that called this has the file open. A lock of the user's own is no reason to wait.
  inline void wait_for_turn() const;

  /// Whether it has, or could take on, the owner and the permissions of `old`.
  [[nodiscard]] inline bool imitate(const File& old) const;

 private:
  static std::size_t capped(std::size_t count) { return count < most_bytes_in_a_call ? count : most_bytes_in_a_call; }

  [[nodiscard]] inline std::ptrdiff_t read_some(std::size_t offset, char* to, std::size_t count) const;
  [[nodiscard]] inline std::ptrdiff_t write_some(std::string_view bytes) const;

#if defined(_WIN32)
  std::intptr_t handle_ = -1;
#else
  int handle_ = -1;
#endif
};

/// As one of `std::errc`, where there is one for it.
inline std::error_condition last_error();
inline unsigned process_number();

inline std::optional<FileStatus> status_of(const Path& path);
inline bool is_link(const Path& path);

/// Replaces any file at `to`, in one step. Windows refuses while that file is open.
inline bool rename(const Path& from, const Path& to);
/// Exchanges the files behind two names in one step, where the system can.
inline bool exchange_names(const Path& a, const Path& b);
/// Makes the names in a folder outlast a power cut, where the system can.
inline void sync_folder(const Path& folder);

}  // namespace weft::detail::os

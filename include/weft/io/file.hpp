// Reads or maps a file, and replaces one atomically.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>

#include "weft/io/bytes.hpp"
#include "weft/io/errors.hpp"

namespace weft::detail::io {

inline void expect_success(bool succeeded, const char* action) {
  if (!succeeded) fail(std::string("cannot ") + action + ": " + std::generic_category().message(errno));
}

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }
  operator int() const { return number_; }

 private:
  int number_;
};

/// The contents of a file, and what keeps them in memory.
struct Contents {
  std::string_view bytes;
  std::shared_ptr<void> owner{};
};

/// The system would take the path to end there.
inline void expect_no_nul(const std::filesystem::path& path) {
  if (path.native().find('\0') != std::string::npos) fail("the path holds a NUL character");
}

/// A regular file that is not empty, open for reading.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path) : file_(open(path)) {
    struct stat facts{};
    expect_success(file_ >= 0 && ::fstat(file_, &facts) == 0, "open the file");
    if (!S_ISREG(facts.st_mode)) fail("it is not a regular file");
    size_ = static_cast<std::size_t>(facts.st_size);
    if (size_ == 0) fail("the file is empty");
  }

  /// As it was when the file was opened.
  [[nodiscard]] std::size_t size() const { return size_; }

  void read(std::size_t offset, void* to, std::size_t count) const {
    for (std::size_t done = 0; done < count;) {
      const ssize_t got =
          ::pread(file_, static_cast<char*>(to) + done, count - done, static_cast<off_t>(offset + done));
      expect_success(got >= 0 || errno == EINTR, "read the file");
      if (got == 0) fail("the file was shortened while it was read");
      if (got > 0) done += static_cast<std::size_t>(got);
    }
  }

  /// Its first `count` bytes.
  [[nodiscard]] Contents copy(std::size_t count) const {
    const std::shared_ptr<char[]> memory(new char[count]);
    read(0, memory.get(), count);
    return {{memory.get(), count}, memory};
  }

  [[nodiscard]] int descriptor() const { return file_; }

 private:
  static int open(const std::filesystem::path& path) {
    expect_no_nul(path);
    // Without O_NONBLOCK, opening a pipe would wait for a writer.
    return ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  }

  Descriptor file_;
  std::size_t size_ = 0;
};

/// Reads only what is touched, but touching a part that someone has cut off raises SIGBUS.
inline Contents map_file(const std::filesystem::path& path) {
  const InputFile file(path);
  const std::size_t size = file.size();
  void* const address = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.descriptor(), 0);
  expect_success(address != MAP_FAILED, "map the file");
  return {{static_cast<const char*>(address), size}, {address, [size](void* start) { ::munmap(start, size); }}};
}

/// A tensor in a mapped file, as one whose pages leave this process's memory again once a sink has seen them.
inline RawTensor passing_through(RawTensor mapped) {
  mapped.source = [bytes = mapped.bytes](const Sink& sink) {
    constexpr std::size_t longest = std::size_t{1} << 22;
    const auto page = static_cast<std::uintptr_t>(::sysconf(_SC_PAGESIZE));
    for (std::size_t at = 0; at < bytes.size(); at += longest) {
      const std::string_view piece = bytes.substr(at, longest);
      sink(piece);
      const std::size_t lead = reinterpret_cast<std::uintptr_t>(piece.data()) % page;
      ::madvise(const_cast<char*>(piece.data() - lead), lead + piece.size(), MADV_DONTNEED);
    }
  };
  return mapped;
}

inline void write_all(int file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file, bytes.data(), bytes.size());
    expect_success(written >= 0 || errno == EINTR, "write the file");
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

/// Whenever this stops, `path` holds either all that it held before or all that `pour(sink)` gives the sink.
inline void replace_file(const std::filesystem::path& path, const std::function<void(const Sink&)>& pour) {
  expect_no_nul(path);
  std::error_code problem;
  const std::filesystem::path target = std::filesystem::weakly_canonical(path, problem);  // Links stay links.
  if (problem) fail("cannot resolve the path: " + problem.message());
  struct stat old{};
  const bool exists = ::stat(target.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) fail("it is not a regular file");

  static std::atomic<unsigned> serial;
  const std::filesystem::path folder = target.has_parent_path() ? target.parent_path() : ".";
  std::filesystem::path draft;
  const Descriptor file([&] {
    for (;;) {
      draft = folder / (".weft-" + std::to_string(::getpid()) + "-" + std::to_string(serial++) + ".tmp");
      const int number = ::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
      if (number >= 0 || errno != EEXIST) return number;
    }
  }());
  expect_success(file >= 0, "create the file");
  try {
    if (exists) expect_success(::fchmod(file, old.st_mode & 0777U) == 0, "keep the file's permissions");
    pour([&](std::string_view piece) { write_all(file, piece); });
    expect_success(::fsync(file) == 0, "write the file");
    expect_success(std::rename(draft.c_str(), target.c_str()) == 0, "replace the file");
  } catch (...) {
    ::unlink(draft.c_str());
    throw;
  }
  // This makes the new name outlast a power cut, on the file systems that allow it.
  if (const Descriptor entries(::open(folder.c_str(), O_RDONLY | O_CLOEXEC)); entries >= 0) ::fsync(entries);
}

}  // namespace weft::detail::io

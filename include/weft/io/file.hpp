// Reads a file that others may rewrite, and saves one without loss.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <thread>
#include <utility>

#include "weft/io/bytes.hpp"
#include "weft/io/errors.hpp"
#include "weft/os/file.hpp"

namespace weft::detail::io {

inline void expect_success(bool succeeded, const char* action) {
  if (succeeded) return;
  const std::error_condition reason = os::last_error();
  fail(std::string("cannot ") + action + ": " + reason.message());
}

inline os::File open_file(const std::filesystem::path& path, os::Access access) {
  // The system would take the path to end there.
  if (path.native().find(os::Path::value_type{}) != std::string::npos) fail("the path holds a NUL character");
  return {path, access};
}

inline os::FileStatus examine(const os::File& file) {
  const std::optional<os::FileStatus> facts = file.status();
  expect_success(facts.has_value(), "examine the file");
  return facts.value_or(os::FileStatus{});
}

inline void read_exactly(const os::File& file, std::size_t offset, char* to, std::size_t count) {
  const std::optional<std::size_t> got = file.read(offset, to, count);
  expect_success(got.has_value(), "read the file");
  if (got != count) fail("the file was shortened after it was opened");
}

inline void expect_written(bool succeeded) { expect_success(succeeded, "write the file"); }

inline Sink sink_into(const os::File& file) {
  return [&file](std::string_view bytes) { expect_written(file.write(bytes)); };
}

/// How long a file stays open: for one call, or for as long as the user likes.
enum class Use : std::uint8_t { brief, lasting };

/// A regular file that is not empty. Reading it is an error once its status shows that someone has written to it.
class InputFile {
 public:
  InputFile(std::filesystem::path path, Use use) : path_(std::move(path)), file_(open_file(path_, os::Access::read)) {
    expect_success(file_.is_open(), "open the file");
    if (!examine(file_).is_regular) fail("it is not a regular file");
    is_held_ = use == Use::brief && take_lease();
    opened_ = examine(file_);
    if (size() == 0) fail("the file is empty");
  }
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile() {
    if (is_held_) file_.end_lease();  // A child process may have the file open still.
  }

  /// As it was when the file was opened.
  [[nodiscard]] std::size_t size() const { return opened_.size; }
  /// Whether the system makes writers wait until this is closed.
  [[nodiscard]] bool is_held() const { return is_held_; }
  /// Whether another write could get the time of the last one. The coarsest file systems count in steps of 2 s.
  [[nodiscard]] bool is_fresh() const { return std::abs(std::time(nullptr) - examine(file_).changed.seconds) <= 2; }

  void read(std::size_t offset, char* to, std::size_t count) const {
    read_exactly(file_, offset, to, count);
    if (was_written()) refuse_change();
  }
  /// Reads on from `offset`.
  [[nodiscard]] ReadNext reader(std::size_t offset) const {
    return
        [this, offset](char* to, std::size_t count) mutable { read(std::exchange(offset, offset + count), to, count); };
  }
  [[nodiscard]] std::string text(std::size_t offset, std::size_t count) const {
    std::string bytes(count, '\0');
    read(offset, bytes.data(), count);
    return bytes;
  }

  [[noreturn]] static void refuse_change() { fail("the file was rewritten after it was opened"); }

 private:
  /// There is none to be had while a writer has the file open, so this gives one that is at work a moment to finish.
  [[nodiscard]] bool take_lease() const {
    for (int tries = 0; tries < 250; ++tries) {
      const os::Lease lease = file_.take_lease();
      if (lease != os::Lease::writer_at_work || !is_fresh()) return lease == os::Lease::taken;
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    return false;
  }

  [[nodiscard]] bool was_written() const {
    const os::FileStatus now = examine(file_);
    if (now.size != opened_.size || now.written != opened_.written) return true;
    // `cp -p` sets that time back, but not this one. Renaming, linking, chmod and chown change it too, and do no harm.
    if (now.changed == opened_.changed || now.links != opened_.links || now.rights != opened_.rights) return false;
    const std::optional<os::FileStatus> named = os::status_of(path_);
    return named && named->identity == now.identity;
  }

  std::filesystem::path path_;
  os::File file_;
  os::FileStatus opened_;
  bool is_held_ = false;
};

inline std::filesystem::path folder_of(const std::filesystem::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

/// Where a chain of symbolic links ends, though nothing may be there yet. It stops at a link such as /proc/self/fd/1,
/// which stands for an open file and not for a name.
inline std::filesystem::path follow_links(std::filesystem::path path) {
  constexpr int longest_chain = 64;
  for (int hops = 0; hops < longest_chain; ++hops) {
    std::error_code problem;
    const std::filesystem::path next = std::filesystem::read_symlink(path, problem);
    if (problem || std::filesystem::canonical(folder_of(path), problem).string().starts_with("/proc/")) return path;
    path = folder_of(path) / next;
  }
  fail("the symbolic links form a loop");
}

/// Opens a file for writing without changing it, unless there is none.
inline os::File open_target(const std::filesystem::path& path) {
  os::File file = open_file(path, os::Access::write);
  expect_written(file.is_open() || os::last_error() == std::errc::no_such_file_or_directory);
  return file;
}

/// A temporary file that gets all the new contents before the target is touched.
class Draft {
 public:
  /// A file that exists may be writable though its folder is not.
  Draft(std::filesystem::path target, bool exists) : target_(std::move(target)) {
    const os::Access access = exists ? os::Access::create_private : os::Access::create;
    file_ = os::create_temporary(folder_of(target_), access, path_);
    if (std::error_code ignored; !file_.is_open() && exists)
      file_ = os::create_temporary(std::filesystem::temp_directory_path(ignored), access, path_);
    expect_success(file_.is_open(), "create the file");
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    if (std::error_code ignored; !path_.empty()) std::filesystem::remove(path_, ignored);
  }

  [[nodiscard]] Sink sink() const { return sink_into(file_); }

  /// Renames the draft over the target if nobody could tell that from writing to it. If not, copies it there.
  void publish() {
    expect_written(file_.sync());
    os::File old = open_target(target_);
    const bool is_new = !old.is_open();
    // A target that is still a link stands for an open file, or is one that only the system can follow.
    if ((is_new || (file_.imitate(old) && examine(old).links <= 1)) && !os::is_link(target_)) {
      old = {};  // Windows replaces no file that is open.
      if (os::rename(path_, target_)) {
        path_.clear();
      } else {
        expect_success(!is_new, "create the file");
        overwrite(open_file(target_, os::Access::write));
      }
    } else {
      overwrite(old);
    }
    os::sync_folder(folder_of(target_));
  }

 private:
  /// No reader takes a file that starts with this many zeros.
  static constexpr std::size_t signature_bytes = 9;

  /// Meanwhile the draft stands in for the old file, so that the target is whole at every moment.
  void overwrite(const os::File& old) {
    expect_success(old.is_open(), "replace the file");
    old.wait_for_turn();  // Two saves must not mix.
    const std::size_t size = examine(file_).size;
    expect_written(old.reserve(size));
    const bool stands_in = !os::is_link(target_) && os::exchange_names(path_, target_);
    try {
      // The signature goes first and comes back last, so a half-written file is never taken for a whole one.
      expect_written(old.write(std::string(signature_bytes, '\0')) && old.sync());
      copy_to(old, {signature_bytes, size});
      expect_written(old.truncate(size) && old.sync());
      copy_to(old, {0, signature_bytes});
      expect_written(old.sync());
    } catch (const Error& error) {
      fail(error.what() +
           (". The new contents are whole in " + (stands_in ? target_ : std::exchange(path_, {})).string()));
    }
    if (stands_in) expect_success(os::rename(path_, target_), "put the file back");
  }

  void copy_to(const os::File& old, ByteRange range) const {
    expect_written(old.seek(range.begin));
    const auto read_next = [&](char* to, std::size_t count) {
      read_exactly(file_, std::exchange(range.begin, range.begin + count), to, count);
    };
    pass_on(range.size(), read_next, sink_into(old));
  }

  std::filesystem::path target_, path_;
  os::File file_;
};

/// Saves what `pour(sink)` gives the sink. It ends as opening `path` and writing would: with the same refusals, links,
/// owner and permissions. But whenever it stops, either the old contents or the new ones are whole.
inline void write_file(const std::filesystem::path& path, const std::function<void(const Sink&)>& pour) {
  os::File old = open_target(path);
  // A pipe or a device has no contents to lose.
  if (old.is_open() && !examine(old).is_regular) return pour(sink_into(old));
  Draft draft(follow_links(path), old.is_open());
  old = {};  // Readers can hold the old file only while no writer has it open.
  pour(draft.sink());
  draft.publish();
}

}  // namespace weft::detail::io

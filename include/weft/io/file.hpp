// All that files need of the operating system: reading one that others may rewrite, and saving one without loss.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __linux__
#include <linux/limits.h>
#include <sys/xattr.h>
#endif

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <functional>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "weft/io/bytes.hpp"
#include "weft/io/errors.hpp"

namespace weft::detail::io {

inline void expect_success(bool succeeded, const char* action) {
  if (!succeeded) fail(std::string("cannot ") + action + ": " + std::generic_category().message(errno));
}

using FileStatus = struct stat;

/// An open file, unless opening it failed. Then `errno` says why.
class Descriptor {
 public:
  Descriptor() = default;
  Descriptor(const std::filesystem::path& path, int flags, mode_t mode = 0) {
    // The system would take the path to end there.
    if (path.native().find('\0') != std::string::npos) fail("the path holds a NUL character");
    do {
      number_ = ::open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, mode);
    } while (number_ < 0 && errno == EINTR);
  }
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (is_open()) ::close(number_);
  }

  [[nodiscard]] bool is_open() const { return number_ >= 0; }
  [[nodiscard]] int number() const { return number_; }

  [[nodiscard]] FileStatus status() const {
    FileStatus facts{};
    expect_success(::fstat(number_, &facts) == 0, "examine the file");
    return facts;
  }

  [[nodiscard]] bool is_at(const std::filesystem::path& path) const {
    const FileStatus own = status();
    FileStatus named{};
    return ::stat(path.c_str(), &named) == 0 && named.st_dev == own.st_dev && named.st_ino == own.st_ino;
  }

  void read(std::size_t offset, char* to, std::size_t count) const {
    for (std::size_t done = 0; done < count;) {
      const ssize_t got = ::pread(number_, to + done, count - done, static_cast<off_t>(offset + done));
      expect_success(got >= 0 || errno == EINTR, "read the file");
      if (got == 0) fail("the file was shortened after it was opened");
      if (got > 0) done += static_cast<std::size_t>(got);
    }
  }

  void write(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t written = ::write(number_, bytes.data(), bytes.size());
      expect_success(written >= 0 || errno == EINTR, "write the file");
      if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
    }
  }

  void sync() const { expect_success(::fsync(number_) == 0, "write the file"); }

 private:
  int number_ = -1;
};

/// How long a file stays open: for one call, or for as long as the user likes.
enum class Use : std::uint8_t { brief, lasting };

/// A regular file that is not empty. Reading it is an error once its status shows that someone has written to it.
class InputFile {
 public:
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  InputFile(std::filesystem::path path, Use use) : path_(std::move(path)), file_(path_, O_RDONLY | O_NONBLOCK) {
    expect_success(file_.is_open(), "open the file");
    if (!S_ISREG(file_.status().st_mode)) fail("it is not a regular file");
    is_held_ = use == Use::brief && take_lease();
    opened_ = file_.status();
    if (size() == 0) fail("the file is empty");
  }
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile() {
#ifdef F_SETLEASE
    if (is_held_) ::fcntl(file_.number(), F_SETLEASE, F_UNLCK);  // A child process may have the file open still.
#endif
  }

  /// As it was when the file was opened.
  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(opened_.st_size); }
  /// Whether the system makes writers wait until this is closed.
  [[nodiscard]] bool is_held() const { return is_held_; }
  /// Whether another write could get the time of the last one. The coarsest file systems count in steps of 2 s.
  [[nodiscard]] bool is_fresh() const { return std::abs(std::time(nullptr) - file_.status().st_ctime) <= 2; }

  void read(std::size_t offset, char* to, std::size_t count) const {
    file_.read(offset, to, count);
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
#ifdef F_SETLEASE
    // A lease tells its holder of a writer by a signal. SIGURG is ignored until F_SETOWN has said to send none.
    for (int tries = 0; tries < 250 && ::fcntl(file_.number(), F_SETSIG, SIGURG) == 0; ++tries) {
      if (::fcntl(file_.number(), F_SETLEASE, F_RDLCK) == 0) return ::fcntl(file_.number(), F_SETOWN, 0) == 0;
      if (errno != EAGAIN || !is_fresh()) break;
      ::usleep(2000);
    }
#endif
    return false;
  }

  [[nodiscard]] bool was_written() const {
    const FileStatus now = file_.status();
    const auto differ = [](timespec a, timespec b) { return a.tv_sec != b.tv_sec || a.tv_nsec != b.tv_nsec; };
    if (now.st_size != opened_.st_size || differ(now.st_mtim, opened_.st_mtim)) return true;
    // `cp -p` sets that time back, but not this one. Renaming, linking, chmod and chown change it too, and do no harm.
    return differ(now.st_ctim, opened_.st_ctim) && now.st_nlink == opened_.st_nlink && now.st_mode == opened_.st_mode &&
           now.st_uid == opened_.st_uid && now.st_gid == opened_.st_gid && file_.is_at(path_);
  }

  std::filesystem::path path_;
  Descriptor file_;
  FileStatus opened_{};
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
    if (problem || std::filesystem::canonical(folder_of(path), problem).native().starts_with("/proc/")) return path;
    path = folder_of(path) / next;
  }
  fail("the symbolic links form a loop");
}

/// Gives `to` exactly the extended attributes of `from`, among which is the access control list. Says if it could.
inline bool copy_attributes([[maybe_unused]] const Descriptor& from, [[maybe_unused]] const Descriptor& to) {
#ifdef __linux__
  bool succeeded = true;
  const auto attributes_of = [&](const Descriptor& file) {
    const auto fetched = [&](const auto& fetch) {
      std::string text(XATTR_SIZE_MAX, '\0');
      const ssize_t length = fetch(text.data(), text.size());
      succeeded = succeeded && (length >= 0 || errno == ENOTSUP);
      return text.substr(0, static_cast<std::size_t>(std::max<ssize_t>(length, 0)));
    };
    std::map<std::string, std::string> all;
    const std::string names = fetched(std::bind_front(::flistxattr, file.number()));
    for (std::size_t at = 0; at < names.size(); at = names.find('\0', at) + 1)
      all[&names[at]] = fetched(std::bind_front(::fgetxattr, file.number(), &names[at]));
    return all;
  };
  const auto wanted = attributes_of(from);
  for (const auto& [name, value] : attributes_of(to))
    if (!wanted.contains(name)) ::fremovexattr(to.number(), name.c_str());
  for (const auto& [name, value] : wanted) ::fsetxattr(to.number(), name.c_str(), value.data(), value.size(), 0);
  return attributes_of(to) == wanted && succeeded;
#else
  return true;
#endif
}

/// Opens a file for writing without changing it, unless there is none.
inline Descriptor open_target(const std::filesystem::path& path) {
  Descriptor file(path, O_WRONLY);
  expect_success(file.is_open() || errno == ENOENT, "write the file");
  return file;
}

/// A temporary file that gets all the new contents before the target is touched.
class Draft {
 public:
  /// A file that exists may be writable though its folder is not.
  Draft(std::filesystem::path target, bool exists) : target_(std::move(target)) {
    create_in(folder_of(target_), exists ? 0600 : 0666);
    if (std::error_code ignored; !file_.is_open() && exists)
      create_in(std::filesystem::temp_directory_path(ignored), 0600);
    expect_success(file_.is_open(), "create the file");
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    if (!path_.empty()) ::unlink(path_.c_str());
  }

  void write(std::string_view bytes) const { file_.write(bytes); }

  /// Renames the draft over the target if nobody could tell that from writing to it. If not, copies it there.
  void publish() {
    file_.sync();
    old_ = open_target(target_);
    const bool is_new = !old_.is_open();
    const bool may_replace = is_new || (imitate_old() && old_.status().st_nlink <= 1);
    if (may_replace && has_name() && std::rename(path_.c_str(), target_.c_str()) == 0) {
      path_.clear();
    } else {
      expect_success(!is_new, "create the file");
      overwrite_old();
    }
    // This makes the name outlast a power cut, on the file systems that allow it.
    if (const Descriptor entries(folder_of(target_), O_RDONLY); entries.is_open()) ::fsync(entries.number());
  }

 private:
  /// No reader takes a file that starts with this many zeros.
  static constexpr std::size_t signature_bytes = 9;

  void create_in(const std::filesystem::path& folder, mode_t mode) {
    static std::atomic<unsigned> serial;
    do {
      path_ = folder / (".weft-" + std::to_string(::getpid()) + "-" + std::to_string(serial++) + ".tmp");
      file_ = Descriptor(path_, O_RDWR | O_CREAT | O_EXCL, mode);
    } while (!file_.is_open() && errno == EEXIST);
  }

  /// If not, the target is a link to an open file.
  [[nodiscard]] bool has_name() const {
    std::error_code ignored;
    return !std::filesystem::is_symlink(target_, ignored);
  }

  /// Whether it could take on the old file's group, permissions and owner. Without the group it stays private.
  [[nodiscard]] bool imitate_old() const {
    const FileStatus old = old_.status();
    if (::fchown(file_.number(), static_cast<uid_t>(-1), old.st_gid) != 0) return false;
    const bool has_owner = ::fchown(file_.number(), old.st_uid, old.st_gid) == 0;
    return copy_attributes(old_, file_) && ::fchmod(file_.number(), old.st_mode & (has_owner ? 07777U : 0777U)) == 0 &&
           has_owner;
  }

  /// Exchanges the files behind the two names in one step, where the system can.
  [[nodiscard]] bool trade_places() const {
#ifdef RENAME_EXCHANGE
    return has_name() && ::renameat2(AT_FDCWD, path_.c_str(), AT_FDCWD, target_.c_str(), RENAME_EXCHANGE) == 0;
#else
    return false;
#endif
  }

  /// Two saves must not mix, so each locks a byte that no file has. A lock of the user's own is no reason to wait.
  void wait_for_other_saves() const {
#ifdef F_OFD_SETLK
    constexpr off_t byte = std::numeric_limits<off_t>::max() / 2;
    for (;; ::usleep(2000)) {
      struct flock lock{};
      lock.l_type = F_WRLCK;
      lock.l_start = byte;
      lock.l_len = 1;
      if (::fcntl(old_.number(), F_OFD_SETLK, &lock) == 0 || errno != EAGAIN) return;
      if (::fcntl(old_.number(), F_OFD_GETLK, &lock) != 0 || lock.l_start != byte) return;
    }
#endif
  }

  /// Meanwhile the draft stands in for the old file, so that the target is whole at every moment.
  void overwrite_old() {
    wait_for_other_saves();
    const off_t size = file_.status().st_size;
#ifdef FALLOC_FL_KEEP_SIZE
    expect_success(
        ::fallocate(old_.number(), FALLOC_FL_KEEP_SIZE, 0, size) == 0 || (errno != ENOSPC && errno != EDQUOT),
        "write the file");
#endif
    const bool stands_in = trade_places();
    try {
      // The signature goes first and comes back last, so a half-written file is never taken for a whole one.
      old_.write(std::string(signature_bytes, '\0'));
      old_.sync();
      copy_to_old({signature_bytes, static_cast<std::size_t>(size)});
      expect_success(::ftruncate(old_.number(), size) == 0, "write the file");
      old_.sync();
      copy_to_old({0, signature_bytes});
      old_.sync();
    } catch (const Error& error) {
      fail(error.what() +
           (". The new contents are whole in " + (stands_in ? target_ : std::exchange(path_, {})).string()));
    }
    if (stands_in) expect_success(std::rename(path_.c_str(), target_.c_str()) == 0, "put the file back");
  }

  void copy_to_old(ByteRange range) const {
    expect_success(::lseek(old_.number(), static_cast<off_t>(range.begin), SEEK_SET) >= 0, "write the file");
    const auto read_next = [&](char* to, std::size_t count) {
      file_.read(std::exchange(range.begin, range.begin + count), to, count);
    };
    pass_on(range.size(), read_next, std::bind_front(&Descriptor::write, &old_));
  }

  std::filesystem::path target_, path_;
  Descriptor file_, old_;
};

/// Saves what `pour(sink)` gives the sink. It ends as opening `path` and writing would: with the same refusals, links,
/// owner and permissions. But whenever it stops, either the old contents or the new ones are whole.
inline void write_file(const std::filesystem::path& path, const std::function<void(const Sink&)>& pour) {
  Descriptor old = open_target(path);
  // A pipe or a device has no contents to lose.
  if (old.is_open() && !S_ISREG(old.status().st_mode)) return pour(std::bind_front(&Descriptor::write, &old));
  Draft draft(follow_links(path), old.is_open());
  old = {};  // Readers can hold the old file only while no writer has it open.
  pour(std::bind_front(&Draft::write, &draft));
  draft.publish();
}

}  // namespace weft::detail::io

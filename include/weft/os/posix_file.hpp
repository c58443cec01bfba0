// Files on Linux, macOS and other POSIX systems.
#pragma once

#include "weft/os/file_interface.hpp"

#if !defined(_WIN32)
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#if defined(__linux__)
#include <sys/xattr.h>
#elif defined(__APPLE__)
#include <copyfile.h>
#endif

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <limits>
#include <map>
#include <string>

namespace weft::detail::os {

/// Makes a call again for as long as a signal interrupts it.
auto uninterrupted(const auto& call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

inline FileStatus status_from(const struct stat& facts) {
#if defined(__APPLE__)
  const timespec times[] = {facts.st_mtimespec, facts.st_ctimespec};
#else
  const timespec times[] = {facts.st_mtim, facts.st_ctim};
#endif
  return {.is_regular = S_ISREG(facts.st_mode),
          .size = static_cast<std::size_t>(facts.st_size),
          .links = facts.st_nlink,
          .identity = {facts.st_dev, facts.st_ino},
          .written = {times[0].tv_sec, times[0].tv_nsec},
          .changed = {times[1].tv_sec, times[1].tv_nsec},
          .rights = {facts.st_mode, facts.st_uid, facts.st_gid}};
}

/// Gives `to` exactly the extended attributes of `from`, and its access control list. Says if it could.
inline bool copy_attributes([[maybe_unused]] int from, [[maybe_unused]] int to) {
#if defined(__linux__)
  bool succeeded = true;
  const auto fetched = [&](const auto& fetch) {
    std::string text(std::size_t{1} << 16U, '\0');  // the most that Linux allows
    const ssize_t length = fetch(text.data(), text.size());
    succeeded = succeeded && (length >= 0 || errno == ENOTSUP);
    return text.substr(0, length > 0 ? static_cast<std::size_t>(length) : 0);
  };
  const auto attributes_of = [&](int file) {
    std::map<std::string, std::string> all;
    const std::string names = fetched([&](char* text, std::size_t size) { return ::flistxattr(file, text, size); });
    for (std::size_t at = 0; at < names.size(); at = names.find('\0', at) + 1)
      all[&names[at]] =
          fetched([&](char* text, std::size_t size) { return ::fgetxattr(file, &names[at], text, size); });
    return all;
  };
  const auto wanted = attributes_of(from);
  for (const auto& [name, value] : attributes_of(to))
    if (!wanted.contains(name)) ::fremovexattr(to, name.c_str());
  for (const auto& [name, value] : wanted) ::fsetxattr(to, name.c_str(), value.data(), value.size(), 0);
  return attributes_of(to) == wanted && succeeded;
#elif defined(__APPLE__)
  return ::fcopyfile(from, to, nullptr, COPYFILE_ACL | COPYFILE_XATTR) == 0;
#else
  return true;
#endif
}

inline File::File(const Path& path, Access access) {
  int flags = O_RDWR | O_CREAT | O_EXCL;
  if (access == Access::read) flags = O_RDONLY | O_NONBLOCK;  // or opening a pipe would wait for a writer
  if (access == Access::write) flags = O_WRONLY;
  const int mode = access == Access::create ? 0666 : 0600;
  handle_ = uninterrupted([&] { return ::open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, mode); });
}

inline File::~File() {
  if (is_open()) ::close(handle_);
}

inline std::optional<FileStatus> File::status() const {
  struct stat facts{};
  return ::fstat(handle_, &facts) == 0 ? std::optional(status_from(facts)) : std::nullopt;
}

inline bool File::is_trusted() const {
  const std::optional<FileStatus> facts = status();
  return facts && (facts->rights.owner == ::geteuid() || facts->rights.owner == 0);
}

inline std::ptrdiff_t File::read_some(std::size_t offset, char* to, std::size_t count) const {
  return uninterrupted([&] { return ::pread(handle_, to, count, static_cast<off_t>(offset)); });
}

inline std::ptrdiff_t File::write_some(std::string_view bytes) const {
  return uninterrupted([&] { return ::write(handle_, bytes.data(), bytes.size()); });
}

inline bool File::seek(std::size_t offset) const { return ::lseek(handle_, static_cast<off_t>(offset), SEEK_SET) >= 0; }

inline bool File::truncate(std::size_t size) const { return ::ftruncate(handle_, static_cast<off_t>(size)) == 0; }

inline bool File::sync() const {
#if defined(F_FULLFSYNC)
  if (::fcntl(handle_, F_FULLFSYNC) == 0) return true;  // On macOS, fsync stops at the drive's cache.
#endif
  return ::fsync(handle_) == 0;
}

inline bool File::reserve([[maybe_unused]] std::size_t size) const {
#if defined(FALLOC_FL_KEEP_SIZE)
  if (::fallocate(handle_, FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(size)) != 0)
    return errno != ENOSPC && errno != EDQUOT;
#endif
  return true;
}

inline Lease File::take_lease() const {
#if defined(__linux__)
  // A lease tells its holder of a writer by a signal. SIGURG is ignored until F_SETOWN has said to send none.
  if (::fcntl(handle_, F_SETSIG, SIGURG) != 0) return Lease::unavailable;
  if (::fcntl(handle_, F_SETLEASE, F_RDLCK) != 0) return errno == EAGAIN ? Lease::writer_at_work : Lease::unavailable;
  if (::fcntl(handle_, F_SETOWN, 0) == 0) return Lease::taken;
#endif
  return Lease::unavailable;
}

inline void File::end_lease() const {
#if defined(__linux__)
  ::fcntl(handle_, F_SETLEASE, F_UNLCK);
#endif
}

inline void File::wait_for_turn() const {
#if defined(F_OFD_SETLK)
  constexpr off_t byte = std::numeric_limits<off_t>::max() / 2;  // which no file has
  for (;; ::usleep(2000)) {
    struct flock lock{};
    lock.l_type = F_WRLCK;
    lock.l_start = byte;
    lock.l_len = 1;
    if (::fcntl(handle_, F_OFD_SETLK, &lock) == 0 || errno != EAGAIN) return;
    if (::fcntl(handle_, F_OFD_GETLK, &lock) != 0 || lock.l_start != byte) return;
  }
#endif
}

/// Without the group, it stays private.
inline bool File::imitate(const File& old) const {
  struct stat facts{};
  if (::fstat(old.handle_, &facts) != 0 || ::fchown(handle_, static_cast<uid_t>(-1), facts.st_gid) != 0) return false;
  const bool has_owner = ::fchown(handle_, facts.st_uid, facts.st_gid) == 0;
  return copy_attributes(old.handle_, handle_) &&
         ::fchmod(handle_, facts.st_mode & (has_owner ? 07777U : 0777U)) == 0 && has_owner;
}

inline std::error_condition last_error() { return {errno, std::generic_category()}; }

inline unsigned process_number() { return static_cast<unsigned>(::getpid()); }

inline std::optional<FileStatus> status_of(const Path& path) {
  struct stat facts{};
  return ::stat(path.c_str(), &facts) == 0 ? std::optional(status_from(facts)) : std::nullopt;
}

inline bool is_link(const Path& path) {
  std::error_code ignored;
  return std::filesystem::is_symlink(path, ignored);
}

inline bool rename(const Path& from, const Path& to) { return std::rename(from.c_str(), to.c_str()) == 0; }

inline bool exchange_names([[maybe_unused]] const Path& a, [[maybe_unused]] const Path& b) {
#if defined(RENAME_EXCHANGE)
  return ::renameat2(AT_FDCWD, a.c_str(), AT_FDCWD, b.c_str(), RENAME_EXCHANGE) == 0;
#else
  return false;
#endif
}

inline void sync_folder(const Path& folder) {
  if (const File entries(folder, Access::read); entries.is_open()) static_cast<void>(entries.sync());
}

}  // namespace weft::detail::os
#endif

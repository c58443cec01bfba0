// Files on Windows.
#pragma once

#include "weft/os/file_interface.hpp"
#include "weft/os/windows_api.hpp"

#if defined(_WIN32)
#include <string>

namespace weft::detail::os {

/// As on other systems, having a file open keeps nobody from writing to it or deleting it.
inline win::Handle open_handle(const Path& path, win::Word access, win::Word disposition, win::Word flags) {
  return win::create_file(path.c_str(), access, win::share_all, nullptr, disposition, flags, 0);
}

inline std::optional<FileStatus> status_from(win::Handle file) {
  if (win::file_type(file) != win::disk_file) return FileStatus{};
  win::Information facts{};
  win::Times times{};
  if (win::describe(file, &facts) == 0 || win::get_info(file, win::basic_info, &times, sizeof times) == 0)
    return std::nullopt;
  const auto joined = [](std::uint64_t high, std::uint64_t low) { return high << 32U | low; };
  const auto time = [](std::int64_t ticks) {
    return FileTime{ticks / 10'000'000 - 11'644'473'600, ticks % 10'000'000 * 100};
  };
  return FileStatus{.is_regular = (facts.attributes & win::folder_attribute) == 0,
                    .size = joined(facts.size_high, facts.size_low),
                    .links = facts.links,
                    .identity = {facts.volume, joined(facts.index_high, facts.index_low)},
                    .written = time(times.written),
                    .changed = time(times.changed != 0 ? times.changed : times.written),  // FAT has only the one
                    .rights = {.mode = facts.attributes}};
}

/// Its owner, group and access control list, as bytes.
inline std::optional<std::string> security_of(win::Handle file) {
  std::string bytes(std::size_t{1} << 16U, '\0');
  auto size = static_cast<win::Word>(bytes.size());
  if (win::get_security(file, win::owner_group_and_permissions, bytes.data(), size, &size) == 0) return std::nullopt;
  return bytes;
}

/// A new file gets the permissions that its folder hands down, even if it is meant to be private.
inline File::File(const Path& path, Access access) {
  if (access == Access::read)
    handle_ = open_handle(path, win::generic_read, win::open_existing, win::allow_folders);
  else if (access == Access::write)
    handle_ = open_handle(path, win::generic_write | win::read_attributes, win::open_existing, 0);
  else
    handle_ = open_handle(path, win::generic_read | win::generic_write, win::create_new, 0);
}

inline File::~File() {
  if (is_open()) win::close(handle_);
}

inline std::optional<FileStatus> File::status() const { return status_from(handle_); }

/// Here it is the folder's permissions that keep others out.
inline bool File::is_trusted() const { return true; }

inline std::ptrdiff_t File::read_some(std::size_t offset, char* to, std::size_t count) const {
  win::Position at{.offset = offset};
  win::Word done = 0;
  if (win::read(handle_, to, static_cast<win::Word>(count), &done, &at) != 0) return done;
  return win::last_error() == win::end_of_file ? 0 : -1;
}

inline std::ptrdiff_t File::write_some(std::string_view bytes) const {
  const auto count = static_cast<win::Word>(bytes.size());
  win::Word done = 0;
  return win::write(handle_, bytes.data(), count, &done, nullptr) != 0 ? std::ptrdiff_t{done} : -1;
}

inline bool File::seek(std::size_t offset) const {
  return win::seek(handle_, static_cast<std::int64_t>(offset), nullptr, 0) != 0;
}

inline bool File::truncate(std::size_t size) const {
  return win::set_info(handle_, win::end_of_file_info, &size, sizeof size) != 0;
}

inline bool File::sync() const { return win::flush(handle_) != 0; }

inline bool File::reserve(std::size_t /*size*/) const { return true; }

inline Lease File::take_lease() const { return Lease::unavailable; }

inline void File::end_lease() const {}

inline void File::wait_for_turn() const {
  win::Position turn{.offset = std::uint64_t{1} << 62U};  // a byte that no file has
  // Windows does not say whose a lock is. But the user's would cover this byte too, which no other thread asks for.
  win::Position own{.offset = turn.offset + 1 + win::thread_id()};
  const auto lock = [&](win::Position& at) { return win::lock(handle_, win::exclusive_at_once, 0, 1, 0, &at) != 0; };
  while (!lock(turn) && win::last_error() == win::lock_violation && lock(own)) {
    win::unlock(handle_, 0, 1, 0, &own);
    win::sleep(2);
  }
}

inline bool File::imitate(const File& old) const {
  const std::optional<std::string> wanted = security_of(old.handle_);
  return wanted && security_of(handle_) == wanted;
}

inline std::error_condition last_error() {
  return std::system_category().default_error_condition(static_cast<int>(win::last_error()));
}

inline unsigned process_number() { return win::process_id(); }

inline std::optional<FileStatus> status_of(const Path& path) {
  const win::Handle file = open_handle(path, win::read_attributes, win::open_existing, win::allow_folders);
  if (file == -1) return std::nullopt;
  const std::optional<FileStatus> facts = status_from(file);
  win::close(file);
  return facts;
}

/// MinGW's std::filesystem knows of no links.
inline bool is_link(const Path& path) {
  const win::Word attributes = win::attributes(path.c_str());
  return attributes != win::no_attributes && (attributes & win::reparse_attribute) != 0;
}

inline bool rename(const Path& from, const Path& to) {
  return win::move(from.c_str(), to.c_str(), win::replace_and_write_through) != 0;
}

inline bool exchange_names(const Path& /*a*/, const Path& /*b*/) { return false; }

/// `rename` has written through.
inline void sync_folder(const Path& /*folder*/) {}

}  // namespace weft::detail::os
#endif

// The files of whichever operating system this is, and a way to make one under a new name.
#pragma once

#include <atomic>
#include <string>
#include <system_error>

#include "weft/os/posix_file.hpp"
#include "weft/os/windows_file.hpp"

namespace weft::detail::os {

/// Creates a hidden file in `folder`, and sets `path` to its name.
inline File create_temporary(const Path& folder, Access access, Path& path) {
  static std::atomic<unsigned> serial;
  for (;;) {
    path = folder / (".weft-" + std::to_string(process_number()) + "-" + std::to_string(serial++) + ".tmp");
    File file(path, access);
    if (file.is_open() || last_error() != std::errc::file_exists) return file;
  }
}

}  // namespace weft::detail::os

// Keeps compiled kernels on disk, for any number of processes at once.
//
// A file holds a checksum, the whole key and the machine code, and gets its name only once it is complete. So a file
// that is damaged, or whose key has the same hash, is just a miss. So is a folder that cannot be written to.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "weft/cuda/driver/library.hpp"
#include "weft/cuda/text/spelling.hpp"
#include "weft/os/file.hpp"

namespace weft::detail::gpu {

class DiskCache {
 public:
  /// An empty path turns it off.
  explicit DiskCache(std::filesystem::path folder = usual_folder()) : folder_(std::move(folder)) {}

  [[nodiscard]] std::optional<std::string> find(const std::string& key) const {
    if (folder_.empty()) return {};
    const os::File file(path_of(key), os::Access::read);
    // It is code, so it must be the user's own or the administrator's.
    if (!file.is_open() || !file.is_trusted()) return {};
    std::string contents(file.status().value_or(os::FileStatus{}).size, '\0');
    contents.resize(file.read(0, contents.data(), contents.size()).value_or(0));
    const std::size_t line = contents.find('\n');
    const std::string_view rest = std::string_view(contents).substr(line + 1);
    if (contents.substr(0, line) != checksum(rest) || !rest.starts_with(key + '\0')) return {};
    return std::string(rest.substr(key.size() + 1));
  }

  void keep(const std::string& key, const std::string& value) const {
    if (folder_.empty()) return;
    std::error_code ignored;
    std::filesystem::create_directories(folder_, ignored);
    std::filesystem::path draft;
    const os::File file = os::create_temporary(folder_, os::Access::create_private, draft);
    if (!file.is_open()) return;
    const std::string rest = key + '\0' + value;
    if (!file.write(checksum(rest) + '\n' + rest) || !os::rename(draft, path_of(key)))
      std::filesystem::remove(draft, ignored);
  }

 private:
  static std::filesystem::path usual_folder() {
    if (const char* const chosen = environment("WEFT_CUDA_CACHE")) return chosen;
    const auto under = [](const char* setting, const char* rest) {
      const char* const root = environment(setting);
      return root != nullptr && os::Path(root).is_absolute() ? os::Path(root) / rest : os::Path();
    };
    const os::Path folder = under(os::is_windows ? "LOCALAPPDATA" : "XDG_CACHE_HOME", "weft/cuda");
    return folder.empty() ? under("HOME", ".cache/weft/cuda") : folder;
  }

  static std::string checksum(std::string_view bytes) { return hexadecimal(std::hash<std::string_view>{}(bytes)); }
  [[nodiscard]] std::filesystem::path path_of(const std::string& key) const { return folder_ / checksum(key); }

  std::filesystem::path folder_;
};

}  // namespace weft::detail::gpu

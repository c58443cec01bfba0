// Keeps compiled kernels on disk, for any number of processes at once.
//
// A file holds a checksum, the whole key and the machine code, and gets its name only once it is complete. So a file
// that is damaged, or whose key has the same hash, is just a miss. So is a folder that cannot be written to.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "weft/cuda/driver/library.hpp"
#include "weft/cuda/text/spelling.hpp"

namespace weft::detail::gpu {

class DiskCache {
 public:
  /// An empty path turns it off.
  explicit DiskCache(std::filesystem::path folder = usual_folder()) : folder_(std::move(folder)) {}

  [[nodiscard]] std::optional<std::string> find(const std::string& key) const {
    const File file(folder_.empty() ? nullptr : std::fopen(path_of(key).c_str(), "rbe"));
    struct stat facts{};
    // It is code, so it must be the user's own or the administrator's.
    if (!file || fstat(fileno(file.get()), &facts) != 0 || (facts.st_uid != geteuid() && facts.st_uid != 0)) return {};
    std::string contents(static_cast<std::size_t>(facts.st_size), '\0');
    contents.resize(std::fread(contents.data(), 1, contents.size(), file.get()));
    const std::size_t line = contents.find('\n');
    const std::string_view rest = std::string_view(contents).substr(line + 1);
    if (contents.substr(0, line) != checksum(rest) || !rest.starts_with(key + '\0')) return {};
    return std::string(rest.substr(key.size() + 1));
  }

  void keep(const std::string& key, const std::string& value) const {
    if (folder_.empty()) return;
    std::error_code ignored;
    std::filesystem::create_directories(folder_, ignored);
    std::string draft = path_of(key).string() + ".XXXXXX";
    const int descriptor = mkostemp(draft.data(), O_CLOEXEC);
    if (descriptor < 0) return;
    const std::string rest = key + '\0' + value;
    const std::string contents = checksum(rest) + '\n' + rest;
    const bool is_whole = write(descriptor, contents.data(), contents.size()) == std::ssize(contents);
    if (close(descriptor) != 0 || !is_whole || std::rename(draft.c_str(), path_of(key).c_str()) != 0)
      std::filesystem::remove(draft, ignored);
  }

 private:
  struct Close {
    void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
  };
  using File = std::unique_ptr<std::FILE, Close>;

  static std::filesystem::path usual_folder() {
    if (const char* const chosen = environment("WEFT_CUDA_CACHE")) return chosen;
    if (const char* const caches = environment("XDG_CACHE_HOME"); caches != nullptr && *caches == '/')
      return std::filesystem::path(caches) / "weft/cuda";
    const char* const home = environment("HOME");
    return home != nullptr && *home == '/' ? std::filesystem::path(home) / ".cache/weft/cuda" : "";
  }

  static std::string checksum(std::string_view bytes) { return hexadecimal(std::hash<std::string_view>{}(bytes)); }
  [[nodiscard]] std::filesystem::path path_of(const std::string& key) const { return folder_ / checksum(key); }

  std::filesystem::path folder_;
};

}  // namespace weft::detail::gpu

// NumPy's .npz files: zip archives of .npy files.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/io/npy.hpp"
#include "weft/io/zip.hpp"

namespace weft {

/// An open .npz file. If someone rewrites the file, this gives the old values or an error.
class Npz {
 public:
  /// Reads one array, and checks its checksum. A compressed one needs zlib.
  [[nodiscard]] AnyTensor at(std::string_view name) const {
    using namespace detail::io;
    return within(context_, [&] {
      const ZipMember& member = tensor_named(name, members_);
      return within("tensor " + in_quotes(name), [&] {
        return read_member(*file_, member, [&](const ReadNext& read_next) { return read_npy(member.size, read_next); });
      });
    });
  }
  [[nodiscard]] bool contains(std::string_view name) const { return members_.contains(name); }
  [[nodiscard]] std::size_t size() const { return members_.size(); }
  /// In sorted order, without ".npy".
  [[nodiscard]] std::vector<std::string> names() const { return detail::io::names_in(members_); }

 private:
  friend Npz load_npz(const std::filesystem::path& path);

  Npz(std::string context, const std::filesystem::path& path)
      : context_(std::move(context)),
        file_(std::make_shared<const detail::io::InputFile>(path, detail::io::Use::lasting)) {
    for (const detail::io::ZipMember& member : detail::io::zip_members(*file_)) {
      std::string name = member.name;
      if (name.ends_with(".npy")) name.resize(name.size() - 4);
      // As in NumPy, a file that was appended replaces an earlier one of its name.
      if (!member.name.ends_with('/')) members_.insert_or_assign(name, member);
    }
  }

  std::string context_;
  std::shared_ptr<const detail::io::InputFile> file_;
  std::map<std::string, detail::io::ZipMember, std::less<>> members_;
};

/// Opens a file that `np.savez` or `np.savez_compressed` wrote, and reads its directory.
[[nodiscard]] inline Npz load_npz(const std::filesystem::path& path) {
  const std::string context = "load_npz: " + path.string();
  return detail::io::within(context, [&] { return Npz(context, path); });
}

}  // namespace weft

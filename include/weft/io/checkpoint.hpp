// The files of a checkpoint: one safetensors file, or several behind an index as Hugging Face writes it.
#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <system_error>
#include <type_traits>
#include <vector>

#include "weft/io/safetensors_file.hpp"

namespace weft::detail::io {

/// It opens a shard only once a tensor in it is asked for.
class Checkpoint {
 public:
  explicit Checkpoint(std::filesystem::path path) {
    if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
      const char* const index = "model.safetensors.index.json";
      const char* const whole = "model.safetensors";
      const bool is_whole = std::filesystem::exists(path / whole, ignored);
      if (!is_whole && !std::filesystem::exists(path / index, ignored))
        fail(std::string("the folder holds neither ") + whole + " nor " + index);
      path /= is_whole ? whole : index;
    }
    folder_ = path.parent_path();
    if (path.extension() == ".json") {
      read_index(path);
    } else {
      for (const auto& [name, entry] : shards_.try_emplace({}, path, Use::brief).first->second.entries)
        homes_[name] = {};
    }
  }

  [[nodiscard]] std::vector<std::string> names() const { return names_in(homes_); }

  [[nodiscard]] RawTensor at(const std::string& name) {
    const std::string& home = tensor_named(name, homes_);
    return in_shard(home, [&] { return shards_.try_emplace(home, folder_ / home, Use::brief).first->second.at(name); });
  }

  /// Whether the file of a tensor that `at` has given says that it comes from PyTorch.
  [[nodiscard]] bool is_marked_pytorch(const std::string& name) const {
    const Metadata& metadata = shards_.at(homes_.at(name)).metadata;
    return metadata.contains("format") && metadata.at("format") == "pt";
  }

  /// Verifies the files that are open, and returns their checksums.
  std::string verify() {
    std::string checksums;
    for (auto& [home, file] : shards_) {
      in_shard(home, std::bind_front(&SafetensorsFile::verify, &file));
      if (file.metadata.contains(checksum_key)) checksums += file.metadata.at(checksum_key) + ' ';
    }
    return checksums;
  }

 private:
  template <class Work>
  static std::invoke_result_t<Work> in_shard(const std::string& home, const Work& work) {
    return home.empty() ? work() : within("shard " + in_quotes(home), work);
  }

  void read_index(const std::filesystem::path& path) {
    const InputFile file(path, Use::brief);
    if (file.size() > longest_safetensors_header) fail("the index is over the limit of 100,000,000 bytes");
    const Json index = parse_json(file.text(0, file.size()));
    const JsonField map = JsonField(index, "the index")["weight_map"];
    map.expect(map->is_object(), "an object");
    for (auto item = map->begin(); item != map->end(); ++item) {
      const std::string& home = homes_[item.key()] = JsonField(item.value(), item.key()).text();
      // Only the name is judged. Hugging Face's cache makes each file a link to a place outside the folder.
      const std::filesystem::path relative = home;
      if (home.empty() || relative.has_root_path() || std::count(relative.begin(), relative.end(), "..") > 0)
        fail("the shard " + in_quotes(home) + " does not lie within the folder of the index");
    }
  }

  std::filesystem::path folder_;
  std::map<std::string, std::string, std::less<>> homes_;  // each tensor's shard, or nothing in a lone file
  std::map<std::string, SafetensorsFile> shards_;
};

}  // namespace weft::detail::io

// Finds the files that hold a model's weights, and refuses those outside its folder.
#pragma once

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "weft/onnx/messages.hpp"

namespace weft::detail::onnx {

class ExternalData {
 public:
  explicit ExternalData(std::filesystem::path model) : model_(std::move(model)) {}

  /// Points `tensor` at its `count` bytes, given its entries: "location", and perhaps "offset" and "length".
  void locate(StoredTensor& tensor, std::size_t count, std::map<std::string, std::string> entries) {
    const std::string& location = entries["location"];
    within("external data " + in_quotes(location), [&] {
      std::shared_ptr<const io::InputFile>& file = files_[resolve(location)];
      if (file == nullptr) file = std::make_shared<io::InputFile>(resolve(location), io::Use::lasting);
      tensor.file = file;
      tensor.offset = entries.contains("offset") ? number_in(entries["offset"]) : 0;
      if (entries.contains("length") && number_in(entries["length"]) != count)
        fail("its length is " + entries["length"] + ", but the tensor has " + std::to_string(count) + " bytes");
      if (tensor.offset > file->size() || count > file->size() - tensor.offset) fail("the file is too short");
    });
  }

 private:
  static std::size_t number_in(const std::string& text) {
    std::size_t number = 0;
    const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (problem != std::errc() || end != text.data() + text.size()) fail(in_quotes(text) + " is no number of bytes");
    return number;
  }

  /// A model that is a link, as in a hub's cache, has two folders: that of the link and that of the file.
  [[nodiscard]] std::filesystem::path resolve(const std::filesystem::path& location) const {
    namespace fs = std::filesystem;
    if (location.empty() || location.string().find('\0') != std::string::npos) fail("it is no file's name");
    const char* const outside = "it lies outside the model's folder";
    if (location.has_root_path() || std::ranges::count(location, fs::path("..")) != 0) fail(outside);
    std::error_code problem;
    fs::path path = fs::canonical(io::folder_of(model_) / location, problem);
    if (problem) fail("cannot open the file: " + problem.message());
    for (const fs::path& folder :
         {fs::canonical(io::folder_of(model_), problem), fs::canonical(model_, problem).parent_path()})
      if (!folder.empty() && std::ranges::mismatch(folder, path).in1 == folder.end()) return path;
    fail(outside);
  }

  std::filesystem::path model_;
  std::map<std::filesystem::path, std::shared_ptr<const io::InputFile>> files_;
};

}  // namespace weft::detail::onnx

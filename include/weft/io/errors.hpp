// Says in an error which file, and which part of it, the error is about.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "weft/base/error.hpp"
#include "weft/dynamic/listing.hpp"

namespace weft::detail::io {

/// Runs `work`, and puts `context` in front of the message of any error.
template <class Work>
decltype(auto) within(const std::string& context, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    std::string shown = context;
    std::ranges::replace(shown, '\0', '?');  // `what()` would end there
    fail(shown + ": " + error.what());
  }
}

inline std::string in_quotes(std::string_view name) { return "'" + std::string(name) + "'"; }

/// The same with the context `what 'name'`, which is put together only for an error.
template <class Work>
decltype(auto) within(std::string_view what, std::string_view name, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    within(std::string(what) + " " + in_quotes(name), [&] { fail(error.what()); });
    throw;
  }
}

/// The keys of a map.
std::vector<std::string> names_in(const auto& map) {
  std::vector<std::string> names;
  names.reserve(map.size());
  for (const auto& entry : map) names.push_back(entry.first);
  return names;
}

/// The entry of a map for the tensor of this name.
const auto& tensor_named(std::string_view name, const auto& map) {
  const auto found = map.find(name);
  if (found == map.end()) fail("there is no tensor " + in_quotes(name) + listing("tensors", names_in(map)));
  return found->second;
}

}  // namespace weft::detail::io

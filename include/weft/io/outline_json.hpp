// The types of a signature's arguments and result, as a saved model spells them.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "weft/dynamic/outline.hpp"
#include "weft/io/graph_reader.hpp"

namespace weft::detail::io {

inline constexpr Spelling<Outline::Kind> outline_kinds[]{{Outline::tensor, "tensor"},
                                                         {Outline::tuple, "tuple"},
                                                         {Outline::structure, "struct"},
                                                         {Outline::constant, "static"}};

inline Json write_outline(const Outline& outline) {
  Json json{{"kind", spell(outline_kinds, outline.kind)}};
  if (!outline.field.empty()) json["name"] = outline.field;
  if (outline.kind == Outline::structure) json["type"] = outline.name;
  if (outline.kind == Outline::constant) {
    json["value"] = outline.name;
  } else if (outline.kind == Outline::tensor) {
    json["dtype"] = name_of(outline.dtype);
    json["shape"] = Json::array();
    for (const Index extent : outline.dims) json["shape"].push_back(extent == dyn ? Json() : Json(extent));
  } else {
    json["fields"] = Json::array();
    for (const Outline& child : outline.children) json["fields"].push_back(write_outline(child));
  }
  return json;
}

/// `path` is the length of its parent's flat name, which each tensor below repeats.
inline Outline read_outline(const JsonField& json, std::size_t path = 0) {
  Outline outline{.kind = meaning_of(outline_kinds, json["kind"].text(), "kind")};
  if (json->contains("name")) outline.field = json["name"].text();
  path += outline.field.size();
  if (path > longest_path)
    fail("the names on the way to a field are over the limit of " + std::to_string(longest_path) + " bytes");
  if (outline.kind == Outline::structure) outline.name = json["type"].text();
  if (outline.kind == Outline::constant) {
    outline.name = json["value"].text();
  } else if (outline.kind == Outline::tensor) {
    outline.dtype = read_dtype(json["dtype"]);
    for (const JsonField& extent : json["shape"].list(max_rank))
      outline.dims.push_back(extent->is_null() ? dyn : extent.extent());
  } else {
    for (const JsonField& child : json["fields"].list(most_nodes))
      outline.children.push_back(read_outline(child, path));
  }
  return outline;
}

/// The flat names of a signature's inputs. A lone argument without a name adds nothing to them.
inline std::vector<std::string> input_names(const Outline& arguments) {
  const bool is_lone = arguments.children.size() == 1 && arguments.children[0].field.empty();
  return (is_lone ? arguments.children[0] : arguments).leaf_names("input");
}

}  // namespace weft::detail::io

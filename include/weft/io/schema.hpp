// The names and the limits of the saved-model format, which docs/files.md specifies. No name here may ever change.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "weft/graph/graph.hpp"
#include "weft/io/errors.hpp"

namespace weft::detail::io {

inline constexpr int format_version = 1;
inline constexpr const char* version_key = "weft.version";
inline constexpr const char* model_key = "weft.model";
inline constexpr const char* checksum_key = "weft.crc32";
inline constexpr const char* table_prefix = "weft.table.";

inline constexpr std::size_t most_signatures = 1024;
inline constexpr std::size_t most_nodes = 100'000;
inline constexpr std::size_t most_sizes = 20'000;
inline constexpr int deepest_region = 16;
inline constexpr std::size_t longest_path = 1024;

template <class T>
struct Spelling {
  T meaning;
  const char* name;
};

/// The second branch of a pair is spelled "else" instead.
inline constexpr Spelling<Kind> node_kinds[]{
    {Kind::parameter, "parameter"},
    {Kind::constant, "constant"},
    {Kind::table, "table"},
    {Kind::uninitialized, "uninitialized"},
    {Kind::iota, "iota"},
    {Kind::size, "size"},
    {Kind::elementwise, "elementwise"},
    {Kind::select, "select"},
    {Kind::cast, "cast"},
    {Kind::identity, "identity"},
    {Kind::guard, "guard"},
    {Kind::view, "view"},
    {Kind::gather, "gather"},
    {Kind::update, "update"},
    {Kind::scatter, "scatter"},
    {Kind::reshape, "reshape"},
    {Kind::reduce, "reduce"},
    {Kind::dot, "dot"},
    {Kind::routine, "routine"},
    {Kind::part, "part"},
    {Kind::loop, "loop"},
    {Kind::carry, "carry"},
    {Kind::next, "next"},
    {Kind::branch, "if"},
    {Kind::yield, "yield"},
    {Kind::end, "end"},
    {Kind::result, "result"},
    {Kind::check, "check"},
    {Kind::output, "output"},
};

inline constexpr Spelling<SizeKind> size_kinds[]{
    {SizeKind::constant, "constant"},   {SizeKind::input, "extent"},
    {SizeKind::measured, "value"},      {SizeKind::add, "add"},
    {SizeKind::multiply, "multiply"},   {SizeKind::divide, "divide"},
    {SizeKind::remainder, "remainder"}, {SizeKind::minimum, "minimum"},
    {SizeKind::maximum, "maximum"},     {SizeKind::less, "less"},
};

inline constexpr Spelling<Check::Relation> relations[]{{Check::equal, "equal"}, {Check::at_most, "at_most"}};

/// The floating values that JSON has no number for.
inline constexpr Spelling<Bits> special_numbers[]{{infinity_bits, "inf"},
                                                  {sign_bit | infinity_bits, "-inf"},
                                                  {0x7FF8'0000'0000'0000, "nan"},
                                                  {0xFFF8'0000'0000'0000, "-nan"}};

template <class T, std::size_t N>
const char* spell(const Spelling<T> (&spellings)[N], T meaning) {
  for (const Spelling<T>& spelling : spellings)
    if (spelling.meaning == meaning) return spelling.name;
  fail("the graph holds something that the format has no name for");
}

template <class T, std::size_t N>
T meaning_of(const Spelling<T> (&spellings)[N], std::string_view name, const char* what) {
  for (const Spelling<T>& spelling : spellings)
    if (spelling.name == name) return spelling.meaning;
  fail(std::string("unknown ") + what + " " + in_quotes(name));
}

/// Whether a file gives a node's element type and shape.
constexpr bool is_typed(const Node& node) {
  return !opens_region(node) && node.kind != Kind::end && node.kind != Kind::check;
}

}  // namespace weft::detail::io

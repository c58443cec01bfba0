// `LayoutMap`: a dictionary from patterns of variables' paths to layouts.
#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <regex>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/mesh/layout.hpp"

namespace weft {

/// A lookup takes the key that equals the path. Failing that, it takes the first key that, as an ECMAScript regular
/// expression, matches at the start of the path. Entries stay in the order of their insertion.
class LayoutMap {
  /// What `[]` gives: the result of a lookup, to which a new entry can be assigned.
  class Slot : public std::optional<Layout> {
   public:
    Slot(LayoutMap& map, std::string_view key) : std::optional<Layout>(map.get(key)), map_(&map), key_(key) {}
    Slot(const Slot&) = default;
    ~Slot() = default;

    // NOLINTBEGIN(misc-unconventional-assign-operator, *-unhandled-self-assignment)
    void operator=(const Layout& layout) && { map_->insert(key_, layout); }
    void operator=(const Slot& other) && { map_->insert(key_, other.map_->at(other.key_)); }
    // NOLINTEND(misc-unconventional-assign-operator, *-unhandled-self-assignment)

    // The standard's comparisons would take a derived optional for a value.
    friend bool operator==(const Slot& a, const Slot& b) { return a.lookup() == b.lookup(); }
    friend bool operator==(const Slot& a, const std::optional<Layout>& b) { return a.lookup() == b; }
    friend bool operator==(const Slot& a, const Layout& b) { return a.lookup() == b; }
    friend bool operator==(const Slot& a, std::nullopt_t /*none*/) { return !a; }

   private:
    [[nodiscard]] const std::optional<Layout>& lookup() const { return *this; }

    LayoutMap* map_;
    std::string key_;
  };

 public:
  using value_type = std::pair<std::string, Layout>;
  using const_iterator = std::vector<value_type>::const_iterator;

  LayoutMap() = default;
  /// `distribute` replicates over `mesh` the variables that no key matches.
  explicit LayoutMap(const Mesh& mesh) : mesh_(mesh) {}

  [[nodiscard]] std::optional<Mesh> get_default_mesh() const { return mesh_; }

  /// A key that is already there, or that is no regular expression, is an error.
  void insert(std::string_view key, const Layout& layout) {
    value_type entry{key, layout};
    if (find_key(key) != end()) detail::fail("LayoutMap: the key '" + entry.first + "' is already there");
    try {
      patterns_.emplace_back(entry.first);
    } catch (const std::regex_error& error) {
      detail::fail("LayoutMap: the key '" + entry.first +
                   "' is no regular expression: " + (key.starts_with('*') ? "write '.*' for any text" : error.what()));
    }
    entries_.push_back(std::move(entry));
  }
  /// Inserts entries in order. Those before one that is refused stay.
  template <class Entries = std::initializer_list<value_type>>
    requires requires(const Entries& entries) { value_type(*entries.begin()); }
  void update(const Entries& entries) {
    for (const auto& [key, layout] : entries) insert(key, layout);
  }
  /// Looks `key` up, and first inserts `layout` if that would find nothing.
  Layout setdefault(std::string_view key, const Layout& layout) {
    if (!contains(key)) insert(key, layout);
    return at(key);
  }

  /// The entry that a lookup finds, or `end()`.
  [[nodiscard]] const_iterator find(std::string_view path) const {
    if (const auto exact = find_key(path); exact != end()) return exact;
    const auto matches = [&](const std::regex& pattern) {
      return std::regex_search(path.begin(), path.end(), pattern, std::regex_constants::match_continuous);
    };
    return begin() + (std::ranges::find_if(patterns_, matches) - patterns_.begin());
  }
  /// Whether a lookup finds anything.
  [[nodiscard]] bool contains(std::string_view path) const { return find(path) != end(); }
  [[nodiscard]] std::optional<Layout> get(std::string_view path) const {
    const auto found = find(path);
    return found == end() ? std::nullopt : std::optional(found->second);
  }
  [[nodiscard]] Layout get(std::string_view path, const Layout& otherwise) const {
    return get(path).value_or(otherwise);
  }
  /// As `get`, but finding nothing is an error.
  [[nodiscard]] Layout at(std::string_view path) const {
    const auto found = find(path);
    if (found == end()) detail::fail("LayoutMap: no key matches '" + std::string(path) + "'");
    return found->second;
  }
  /// The same as `get`. `map[key] = layout` is `insert`.
  [[nodiscard]] Slot operator[](std::string_view path) { return {*this, path}; }
  [[nodiscard]] std::optional<Layout> operator[](std::string_view path) const { return get(path); }

  /// Removes the entry with exactly this key, and returns its layout. Having none is an error.
  Layout pop(std::string_view key) {
    if (find_key(key) == end()) detail::fail("LayoutMap: there is no key '" + std::string(key) + "'");
    return take(find_key(key)).second;
  }
  Layout pop(std::string_view key, const Layout& otherwise) { return find_key(key) == end() ? otherwise : pop(key); }
  /// Removes and returns the oldest entry.
  value_type popitem() {
    if (empty()) detail::fail("LayoutMap: popitem: it is empty");
    return take(begin());
  }
  void clear() {
    entries_.clear();
    patterns_.clear();
  }

  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] const_iterator begin() const { return entries_.begin(); }
  [[nodiscard]] const_iterator end() const { return entries_.end(); }
  [[nodiscard]] std::vector<value_type> items() const { return entries_; }
  [[nodiscard]] std::vector<std::string> keys() const { return column(&value_type::first); }
  [[nodiscard]] std::vector<Layout> values() const { return column(&value_type::second); }

  /// Compares the entries, but neither their order nor the default mesh.
  friend bool operator==(const LayoutMap& a, const LayoutMap& b) {
    return std::ranges::is_permutation(a.entries_, b.entries_);
  }

 private:
  [[nodiscard]] const_iterator find_key(std::string_view key) const {
    return std::ranges::find(entries_, key, &value_type::first);
  }
  value_type take(const_iterator position) {
    value_type entry = *position;
    patterns_.erase(patterns_.begin() + (position - begin()));
    entries_.erase(position);
    return entry;
  }
  template <class T>
  [[nodiscard]] std::vector<T> column(T value_type::* member) const {
    std::vector<T> all;
    all.reserve(size());
    for (const value_type& entry : entries_) all.push_back(entry.*member);
    return all;
  }

  std::optional<Mesh> mesh_;
  std::vector<value_type> entries_;
  std::vector<std::regex> patterns_;  // one for each entry
};

}  // namespace weft

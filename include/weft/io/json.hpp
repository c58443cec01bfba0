// Reads JSON that may be damaged, with errors that name the field.
#pragma once

#include <cstddef>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "weft/base/shape.hpp"
#include "weft/io/errors.hpp"

namespace weft::detail::io {

using Json = nlohmann::json;

inline constexpr std::size_t deepest_json = 128;
inline constexpr std::size_t most_json_values = 8'000'000;

/// A pass over the text that builds no values, so that what is over a limit is refused before it takes up memory.
class JsonSurvey {
 public:
  bool null() { return count(); }
  bool boolean(bool) { return count(); }
  bool number_integer(std::int64_t) { return count(); }
  bool number_unsigned(std::uint64_t) { return count(); }
  bool number_float(double, const std::string&) { return count(); }
  bool string(std::string&) { return count(); }
  bool binary(Json::binary_t&) { return count(); }
  bool start_object(std::size_t) { return open(); }
  bool start_array(std::size_t) { return open(); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }
  bool key(std::string& name) {
    if (!keys_.back().insert(name).second) fail("the key " + in_quotes(name) + " appears twice");
    return true;
  }
  static bool parse_error(std::size_t position, const std::string&, const Json::exception&) {
    fail("it is not valid JSON, at byte " + std::to_string(position));
  }

 private:
  bool count() {
    if (++values_ > most_json_values) fail("it is over the limit of " + std::to_string(most_json_values) + " values");
    return true;
  }
  bool open() {
    if (keys_.size() == deepest_json) fail("it nests deeper than the limit of " + std::to_string(deepest_json));
    keys_.emplace_back();
    return count();
  }
  bool close() {
    keys_.pop_back();
    return true;
  }

  std::vector<std::set<std::string>> keys_;
  std::size_t values_ = 0;
};

inline Json parse_json(std::string_view text) {
  JsonSurvey survey;
  Json::sax_parse(text, &survey);
  return Json::parse(text);
}

inline std::string json_text(const Json& json) {
  try {
    return json.dump();
  } catch (const Json::type_error&) {
    fail("a name or a text is not valid UTF-8");
  }
}

/// A value, and the key that it lies under.
class JsonField {
 public:
  JsonField(const Json& json, std::string_view key) : json_(&json), key_(key) {}

  const Json* operator->() const { return json_; }

  void expect(bool holds, const std::string& wanted) const {
    if (!holds) fail(in_quotes(key_) + " must be " + wanted);
  }

  JsonField operator[](const char* key) const {
    expect(json_->is_object(), "an object");
    const auto found = json_->find(key);
    if (found == json_->end()) fail(in_quotes(key) + " is missing");
    return {*found, key};
  }

  [[nodiscard]] const std::string& text() const {
    expect(json_->is_string(), "a string");
    return json_->get_ref<const std::string&>();
  }
  [[nodiscard]] bool flag() const {
    expect(json_->is_boolean(), "true or false");
    return json_->get<bool>();
  }
  [[nodiscard]] std::uint64_t natural() const {
    expect(json_->is_number_unsigned() || (json_->is_number_integer() && json_->get<Index>() >= 0),
           "an integer that is not negative");
    return json_->get<std::uint64_t>();
  }
  [[nodiscard]] Index integer() const {
    expect(json_->is_number_unsigned() ? natural() <= INT64_MAX : json_->is_number_integer(), "a 64-bit integer");
    return json_->get<Index>();
  }
  [[nodiscard]] Index extent() const {
    static_cast<void>(natural());
    return integer();
  }
  /// A position in a list of `count` things.
  [[nodiscard]] int below(int count) const {
    if (extent() >= count) expect(false, "below " + std::to_string(count));
    return json_->get<int>();
  }

  [[nodiscard]] std::vector<JsonField> list(std::size_t limit = most_json_values) const {
    expect(json_->is_array(), "an array");
    if (json_->size() > limit)
      fail(in_quotes(key_) + " has " + std::to_string(json_->size()) + " entries, over the limit of " +
           std::to_string(limit));
    std::vector<JsonField> items;
    for (const Json& item : *json_) items.emplace_back(item, key_);
    return items;
  }
  [[nodiscard]] std::vector<JsonField> pair() const {
    expect(json_->is_array() && json_->size() == 2, "an array of two");
    return list();
  }

 private:
  const Json* json_;
  std::string_view key_;
};

}  // namespace weft::detail::io

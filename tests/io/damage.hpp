// Damages the fixture's signatures behind the checksum, and runs those that still load.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <list>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "weft/io/model.hpp"

namespace weft::detail::damage {

using io::Json;

inline std::filesystem::path fixture_path() {
  return std::filesystem::path(__FILE__).parent_path() / "fixtures/version_1.safetensors";
}

inline const io::ModelFile& fixture() {
  static const io::ModelFile file = io::ModelFile::read(fixture_path(), io::Use::lasting);
  return file;
}

inline Json equality(std::size_t left, std::size_t right) {
  return {{"left", left},          {"relation", "equal"}, {"right", right},
          {"operation", "forged"}, {"problem", ""},       {"shown", {Json::array(), Json::array()}}};
}

/// Every value within `json`, with the key that it lies under.
inline void collect(Json& json, const std::string& key, std::vector<std::pair<std::string, Json*>>& all) {
  all.emplace_back(key, &json);
  if (!json.is_structured()) return;
  for (auto item = json.begin(); item != json.end(); ++item) collect(*item, json.is_object() ? item.key() : key, all);
}

inline void run(io::LoadedModel& model, Index extent) try {
  std::list<AnyTensor> kept;
  std::list<Outline> leaves;
  std::vector<const Outline*> given;
  for (const Outline* wanted : model.signatures[0].arguments.leaves()) {
    Dims dims = wanted->dims;
    std::replace(dims.at, dims.at + dims.rank, dyn, extent);
    if (byte_count("damage", wanted->dtype, dims) > 100'000) return;
    AnyTensor& x = kept.emplace_back();
    AnyTensorAccess::reset(x, wanted->dtype, dims);
    visit_dtype(wanted->dtype, [&]<class T>(std::type_identity<T>) {
      for (Index i = 0; i < x.size(); ++i)
        static_cast<T*>(x.data())[i] = static_cast<T>(static_cast<float>((i + 2) % 3));
    });
    given.push_back(&leaves.emplace_back(outline_of(x, kept)));
  }
  model.run(model.signatures[0], given);
} catch (const Error&) {
  return;
}

/// Adds a size that is made of two others, and a check that it equals a third. The passes then rename that one.
inline void grow(Json& graph, std::minstd_rand& random) {
  Json& sizes = graph["sizes"];
  const auto any = [&] { return random() % sizes.size(); };
  const char* const kind = io::size_kinds[3 + random() % (std::size(io::size_kinds) - 3)].name;
  sizes.push_back({{"kind", kind}, {"operands", {any(), any()}}});
  if (random() % 2 == 0) return;
  graph["nodes"].push_back({{"kind", "check"}, {"check", equality(any(), sizes.size() - 1)}});
}

/// Makes one change to a signature, so that most results reach the verifier and many reach the engine.
template <class Arch = simd::Native>
Json mutated(Json json, std::minstd_rand& random) {
  const auto pick = [&](const auto& from) { return from[random() % from.size()]; };
  if (!json.is_object() || random() % 16 == 0) json = pick(fixture().description["signatures"]);
  if (random() % 8 == 0 && json.contains(Json::json_pointer("/graph/sizes/0")) &&
      json.contains(Json::json_pointer("/graph/nodes/0"))) {
    grow(json["graph"], random);
    return json;
  }
  std::vector<std::pair<std::string, Json*>> all;
  collect(json.contains("graph") && random() % 8 != 0 ? json["graph"] : json, "", all);
  const auto picked = pick(all);
  Json* const chosen = picked.second;
  if (picked.first == "op") {
    *chosen = pick(builtin_ops<Arch>().ops.detail_codes)->info->name;
  } else if (picked.first == "dtype" && random() % 2 == 0) {
    const Json old = *chosen;
    const char* const other = name_of(static_cast<DType>(random() % std::size(dtype_facts)));
    collect(json, "", all);
    for (const auto& [key, value] : all)
      if (key == "dtype" && *value == old) *value = other;
  } else if (chosen->is_number_integer() && random() % 2 == 0) {
    *chosen =
        pick(std::vector<std::int64_t>{-1, 0, 1, 2, 3, 5, 33, 1000, std::int64_t{1} << 32U, INT64_MAX, INT64_MIN});
  } else if (chosen->is_array() && !chosen->empty() && random() % 2 == 0) {
    random() % 2 == 0 ? chosen->erase(chosen->size() - 1) : chosen->push_back(pick(*chosen));
  } else {
    std::erase_if(
        all, [&](const auto& other) { return other.first != picked.first || other.second->type() != chosen->type(); });
    *chosen = Json(*pick(all).second);
  }
  return json;
}

/// Whether the signature loads. If so, it is run on arguments of several shapes.
template <class Arch = simd::Native>
bool loads(std::string_view signature) try {
  Json description{{"variables", fixture().description["variables"]}};
  description["signatures"].push_back(io::parse_json(signature));
  io::LoadedModel model({std::move(description), fixture().tensors}, builtin_ops<Arch>(),
                        {.timeout = std::chrono::milliseconds(5), .largest_buffer = 1 << 16});
  for (const Index extent : {4, 37, 0}) run(model, extent);
  return true;
} catch (const Error&) {
  return false;
}

}  // namespace weft::detail::damage

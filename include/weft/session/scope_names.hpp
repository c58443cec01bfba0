// The names of a scope's nodes and operations.
#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/graph/op.hpp"

namespace weft::detail {

/// A change to a variable, outside every region, which a run makes only if it is asked to.
struct Effect {
  int slot = none;
  int before = none;
  int after = none;  // a view of the new value, so that a run can point it at the old one
};

/// Something in a scope that has a name.
struct Referent {
  enum What : std::uint8_t {
    value,
    variable,  // as an operand it would be its present value, but as a fetch it is what the run leaves in it
    operation,
  };

  What what = value;
  int id = none;  // a node, a variable's parameter, or an operation's first effect
  int end = 0;    // of an operation's effects

  auto operator<=>(const Referent&) const = default;
};

constexpr const char* default_name(const Node& node) {
  switch (node.kind) {
    case Kind::parameter: return "placeholder";
    case Kind::constant:
    case Kind::table: return "constant";
    case Kind::iota: return "iota";
    case Kind::size: return "extent";
    case Kind::elementwise:
    case Kind::routine: return node.op->name;
    case Kind::select: return "where";
    case Kind::cast: return "cast";
    case Kind::identity:
    case Kind::guard:
    case Kind::view: return "view";
    case Kind::gather: return "gather";
    case Kind::update: return "update";
    case Kind::scatter: return "scatter";
    case Kind::reshape: return "reshape";
    case Kind::reduce: return "reduce";
    case Kind::dot: return "matmul";
    case Kind::part:
    case Kind::result: return "result";
    default: return "";
  }
}

/// Operations add nodes without a word to anyone, so those are named when a name is next wanted. Names go in order, so
/// they do not depend on when that is. Any thread may call it.
class ScopeNames {
 public:
  std::map<int, const char*> stand_ins;  // the op that each is for

  ScopeNames(const Graph& graph, const Vector<Effect>& effects) : graph_(graph), effects_(effects) {}

  /// Names something `prefix + wanted`, with a number added if the user gave that name before. Its earlier names still
  /// find it.
  void give(const Referent& referent, const std::string& prefix, std::string_view wanted) {
    if (const std::string whole = prefix + std::string(wanted); whole.find(':') != std::string::npos)
      fail("Scope: the name '" + whole + "' holds a colon");
    const std::scoped_lock lock(mutex_);
    const bool is_node = referent.what != Referent::operation;
    const bool is_newest = is_node && referent.id == graph_.nodes.size() - 1;
    name_up_to(graph_.nodes.size() - (is_newest ? 1 : 0));
    if (wanted.empty())
      add_default(referent, prefix + (is_node ? default_for(referent.id) : "operation"));
    else
      add_chosen(referent, prefix + std::string(wanted));
    named_nodes_ = graph_.nodes.size();
  }

  [[nodiscard]] std::optional<Referent> find(std::string_view name) {
    const std::scoped_lock lock(mutex_);
    name_up_to(graph_.nodes.size());
    const auto found = referents_.find(name);
    return found == referents_.end() ? std::nullopt : std::optional(found->second);
  }

  [[nodiscard]] std::string of(const Referent& referent) {
    const std::scoped_lock lock(mutex_);
    name_up_to(graph_.nodes.size());
    auto found = referent.what == Referent::operation ? names_.end() : names_.find({Referent::variable, referent.id});
    if (found == names_.end()) found = names_.find(referent);
    return found == names_.end() ? "%" + std::to_string(referent.id) : found->second;
  }

  /// Whether its latest name is one that the user gave.
  [[nodiscard]] bool is_chosen(const Referent& referent) {
    const std::scoped_lock lock(mutex_);
    const auto found = names_.find(referent);
    return found != names_.end() && chosen_.contains(found->second);
  }

  /// The names that the user gave to operations, or else to nodes and variables.
  [[nodiscard]] std::vector<std::string> chosen(bool of_operations) {
    const std::scoped_lock lock(mutex_);
    std::vector<std::string> names;
    for (const std::string& name : chosen_)
      if ((referents_.at(name).what == Referent::operation) == of_operations) names.push_back(name);
    return names;
  }

 private:
  [[nodiscard]] const char* default_for(int node) const {
    return stand_ins.contains(node) ? stand_ins.at(node) : default_name(graph_[node]);
  }

  void name_up_to(int end) {
    for (; named_nodes_ < end; ++named_nodes_) {
      if (const char* const name = default_for(named_nodes_); graph_[named_nodes_].region == none && *name != '\0')
        add_default({Referent::value, named_nodes_}, name);
    }
    for (; named_effects_ < effects_.size(); ++named_effects_)
      add_default({Referent::operation, named_effects_, named_effects_ + 1}, "assign");
  }

  void add_default(const Referent& referent, const std::string& wanted) {
    std::string name = wanted;
    while (referents_.try_emplace(name, referent).first->second != referent)
      name = wanted + "_" + std::to_string(++repeats_[wanted]);
    names_[referent] = name;
  }

  /// A node that no one named, and that may be hidden inside an operation, gives its name up.
  void add_chosen(const Referent& referent, const std::string& wanted) {
    if (const auto held = referents_.find(wanted); held != referents_.end() && !chosen_.contains(wanted)) {
      const Referent former = std::exchange(held->second, referent);
      if (names_[former] == wanted) add_default(former, wanted);
    }
    add_default(referent, wanted);
    chosen_.insert(names_[referent]);
  }

  const Graph& graph_;
  const Vector<Effect>& effects_;
  std::mutex mutex_;
  std::map<std::string, Referent, std::less<>> referents_;
  std::map<Referent, std::string> names_;
  std::set<std::string> chosen_;  // by the user
  std::map<std::string, int> repeats_;
  int named_nodes_ = 0, named_effects_ = 0;
};

}  // namespace weft::detail

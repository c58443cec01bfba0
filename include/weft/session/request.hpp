// What a run asks for, with every name and handle resolved and checked.
#pragma once

#include <compare>
#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/session/feeds.hpp"

namespace weft::detail {

/// Equal requests share a plan.
struct Request {
  std::vector<int> feeds;  // nodes
  std::vector<Referent> fetches;
  std::vector<int> unfetched;  // nodes that are targets
  std::set<int> effects;
  bool has_targets = false;
  std::vector<std::size_t> open_feeds;  // the positions of those whose rank is not known
  std::vector<int> forms;               // for each of them, what `form_of` makes of its value

  auto operator<=>(const Request&) const = default;
};

class RequestBuilder {
 public:
  /// `operation` begins each message.
  RequestBuilder(ScopeGraph& scope, const char* operation) : scope_(scope), operation_(operation) {}

  /// `values` is how many tensors come with it, if any do.
  void feed(const Output& output, std::optional<std::size_t> values = {}) {
    const std::vector<Referent> referents = resolve(output, "feed");
    if (values && *values != referents.size())
      fail(operation_ + ": a struct of " + std::to_string(referents.size()) + " nodes is fed one tensor");
    for (const Referent& referent : referents) {
      const auto refuse = [&](const char* problem) {
        fail(operation_ + ": '" + scope_.names.of(referent) + "' " + problem);
      };
      if (!fed_.insert(referent.id).second) refuse("is fed twice");
      if (scope_.sized.contains(referent.id))
        refuse("cannot be fed, since shapes or loop counts were worked out from what it is made of. Feed that instead");
      if (scope_.graph[referent.id].kind == Kind::constant)
        refuse("cannot be fed, since its number was copied into its users. Make it with Scope::constant");
      if (scope_.open_ranks.contains(referent.id)) request_.open_feeds.push_back(request_.feeds.size());
      request_.feeds.push_back(referent.id);
    }
  }

  void fetch(const Output& output) {
    for (const Referent& referent : resolve(output, "fetch")) request_.fetches.push_back(referent);
  }

  void target(const Operation& operation) { target(scope_.referent_of(operation)); }
  void target(const std::string& name) {
    const std::optional<Referent> referent = scope_.names.find(name);
    if (!referent)
      throw CodedError(StatusCode::not_found, operation_ + ": there is no target '" + name + "'" +
                                                  listing("named operations", scope_.names.chosen(true)));
    target(*referent);
  }

  Request finish() && {
    if (request_.fetches.empty() && !request_.has_targets)
      fail(operation_ + ": there is nothing to fetch, and no target");
    return std::move(request_);
  }

 private:
  void target(const Referent& referent) {
    request_.has_targets = true;
    if (referent.what == Referent::value) request_.unfetched.push_back(referent.id);
    for (int effect = referent.id; referent.what == Referent::operation && effect < referent.end; ++effect)
      request_.effects.insert(effect);
  }

  std::vector<Referent> resolve(const Output& output, const std::string& purpose) {
    if (output.detail_by_name) return {find(output.detail_name_given, purpose)};
    std::vector<Referent> referents;
    referents.reserve(output.detail_leaves.size());
    for (const Mention& mention : output.detail_leaves) referents.push_back(scope_.referent_of(mention));
    return referents;
  }

  /// `a:0` means `a`.
  Referent find(const std::string& text, const std::string& purpose) {
    const std::string_view name = std::string_view(text).substr(0, text.find(':'));
    const std::optional<Referent> referent = scope_.names.find(name);
    const std::string start = operation_ + ": cannot " + purpose + " '" + text + "'";
    if (!referent)
      fail(start + ": nothing has that name" +
           (purpose == "feed" ? scope_.placeholder_list() : listing("named nodes", scope_.names.chosen(false))));
    if (referent->what == Referent::operation) fail(start + ": it is an operation, which can only be a target");
    if (name.size() < text.size() && text.substr(name.size()) != ":0")
      throw CodedError(StatusCode::out_of_range, start + ": a node has only the output 0");
    return *referent;
  }

  ScopeGraph& scope_;
  std::string operation_;
  Request request_;
  std::set<int> fed_;
};

}  // namespace weft::detail

// Turns the typed arguments and destinations of a call on a mesh into flat lists.
#pragma once

#include <algorithm>
#include <cstddef>
#include <list>
#include <optional>
#include <type_traits>
#include <vector>

#include "weft/mesh/program.hpp"
#include "weft/mesh/sharded.hpp"

namespace weft::detail {

template <class X>
struct MeshFormImpl {
  using type = Like<Spec, typename X::value_type, X>;
};
template <Scalar X>
struct MeshFormImpl<X> {
  using type = NumberType<X>;
};
template <class X>
using MeshForm = typename MeshFormImpl<X>::type;

template <class Target, class Result>
struct ReceivesOnMesh
    : std::bool_constant<std::is_same_v<typename Target::value_type, typename Result::value_type> &&
                         (is_sharded<Target> || is_tensor<Target>) && compatible(dims_in<Target>, dims_in<Result>)> {};
template <Scalar Target, class Result>
struct ReceivesOnMesh<Target, Result>
    : std::bool_constant<Element<Target> && std::is_same_v<ShardedFor<Target>, Result>> {};

/// The leaves of one call's arguments, which must outlive it.
class MeshArguments {
 public:
  std::vector<MeshArgument> all;

  template <class... A>
  explicit MeshArguments(const A&... arguments) {
    (tree::for_each([&](const auto& leaf) { add(leaf); }, arguments), ...);
  }

  void expect_same_everywhere(Transport& transport) const {
    for (const auto& [x, shards] : all)
      if (shards == nullptr) transport.expect_same("partition", x.bytes());
  }

 private:
  template <class X>
  void add(const X& x) {
    if constexpr (is_sharded<X>) {
      all.push_back(MeshArgument::of(x.detail_shards));
    } else if constexpr (Dense<X>) {
      all.push_back({detail::ref_to(x)});
    } else {
      all.push_back({ref_to(evaluated_.emplace_back(x))});
    }
  }

  std::list<AnyTensor> evaluated_;
};

/// The leaves that one call writes to. A plain tensor gets a replicated result, once the call has succeeded.
class MeshDestinations {
 public:
  std::vector<MeshResult> results;

  template <class X>
  MeshDestinations(X& destination, const Mesh& mesh) {
    tree::for_each([&](auto& leaf) { add(leaf); }, destination);
    for (MeshResult& result : results) {
      if (!result.layout) result.layout = Layout::replicated(mesh, result.dims.value_or(Dims{}).rank);
      if (result.destination != nullptr &&
          std::ranges::count(results, result.destination, &MeshResult::destination) > 1)
        fail("into: two destinations share memory");
    }
  }

  void finish(const std::vector<Shards>& computed) const {
    for (std::size_t number = 0; number < plain_.size(); ++number)
      if (plain_[number] != nullptr)
        std::copy_n(static_cast<const std::byte*>(computed[number].first_part().data()), computed[number].bytes(),
                    plain_[number]);
  }

 private:
  template <class X>
  void add(X& x) {
    if constexpr (is_sharded<X>) {
      results.push_back({x.layout(), "into", x.detail_shards.dims, &x.detail_shards});
      plain_.push_back(nullptr);
    } else if constexpr (Scalar<X>) {
      add_plain({}, &x);
    } else {
      add_plain(dims_of(x), x.data());
    }
  }
  void add_plain(const Dims& dims, void* data) {
    results.push_back({std::nullopt, "into", dims});
    plain_.push_back(static_cast<std::byte*>(data));
  }

  std::vector<std::byte*> plain_;
};

}  // namespace weft::detail

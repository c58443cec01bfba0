// `partition`: runs any function on the devices of a mesh.
#pragma once

#include <cstddef>
#include <list>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/function/compile.hpp"
#include "weft/mesh/distribute.hpp"
#include "weft/mesh/function.hpp"
#include "weft/session/builtin_ops.hpp"

namespace weft {
namespace detail {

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
  std::optional<Mesh> mesh;

  template <class... A>
  explicit MeshArguments(const A&... arguments) {
    (tree::for_each([&](const auto& leaf) { add(leaf); }, arguments), ...);
  }

  /// Takes the mesh of the first layout that it is shown.
  void note(const Layout& layout) {
    if (!mesh) mesh = layout.mesh();
  }
  [[nodiscard]] const Mesh& the_mesh() const {
    if (!mesh) fail("partition: no argument is sharded, so there is no mesh to run on. Pass a LayoutMap to partition");
    return *mesh;
  }

  void expect_same_everywhere() const {
    for (const auto& [x, shards] : all)
      if (shards == nullptr)
        MeshAccess::transport(the_mesh())
            .expect_same("partition", x.data, checked_size("partition", x.dims, 1) * bytes_of(x.dtype));
  }

 private:
  template <class X>
  void add(const X& x) {
    if constexpr (is_sharded<X>) {
      all.push_back(MeshArgument::of(x.detail_shards));
      note(x.layout());
    } else if constexpr (Dense<X>) {
      all.push_back({{dtype_of<typename X::value_type>, dims_of(x), x.data()}});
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
  std::vector<Shards*> shards;

  template <class X>
  MeshDestinations(X& destination, MeshArguments& arguments) {
    tree::for_each([&](auto& leaf) { add(leaf, arguments); }, destination);
    for (std::size_t number = 0; number < results.size(); ++number) {
      MeshResult& result = results[number];
      if (!result.layout) result.layout = Layout::replicated(arguments.the_mesh(), result.dims.value_or(Dims{}).rank);
      if (shards[number] != nullptr && std::ranges::count(shards, shards[number]) > 1)
        fail("into: two destinations share memory");
    }
  }

  void finish(const std::vector<Shards>& computed) const {
    for (std::size_t number = 0; number < plain_.size(); ++number)
      if (const AnyTensor& own = computed[number].parts[0]; plain_[number] != nullptr)
        std::copy_n(static_cast<const std::byte*>(own.data()), AnyTensorAccess::bytes(own), plain_[number]);
  }

 private:
  template <class X>
  void add(X& x, MeshArguments& arguments) {
    if constexpr (is_sharded<X>) {
      arguments.note(x.layout());
      results.push_back({x.layout(), x.detail_shards.dims});
      shards.push_back(&x.detail_shards);
      plain_.push_back(nullptr);
    } else if constexpr (Scalar<X>) {
      add_plain({}, &x);
    } else {
      add_plain(dims_of(x), x.data());
    }
  }
  void add_plain(const Dims& dims, void* data) {
    results.push_back({std::nullopt, dims});
    shards.push_back(nullptr);
    plain_.push_back(static_cast<std::byte*>(data));
  }

  std::vector<std::byte*> plain_;
};

inline namespace WEFT_DETAIL_ARCH {

/// `F` on arguments of the types `A`. It is traced on first use.
template <class F, class... A>
struct OnDevices {
  using Traced = Source<F, 0, tree::Map<MeshForm, A>...>;
  using Result = tree::Map<ShardedFor, typename Traced::Result>;
};

template <class Traced, class Arch = simd::Native>
MeshFunction& mesh_function() {
  static MeshFunction function = [] {
    Builder builder;
    Traced::trace(builder);
    return MeshFunction(std::move(builder.graph), with_collectives<Arch>(builtin_ops<Arch>()));
  }();
  return function;
}

/// A tree of the type `X` whose leaves are the next shards.
template <class X>
X from_shards(std::vector<Shards>::iterator& next) {
  if constexpr (tree::Node<X>) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return X{detail::from_shards<tree::Child<I, X>>(next)...};
    }(tree::Positions<X>{});
  } else {
    return X(std::move(*next++));
  }
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace detail

inline namespace WEFT_DETAIL_ARCH {

/// What `partition` returns. It takes `Sharded` tensors, and plain ones and numbers, which count as replicated. Every
/// process of the mesh must make the same calls.
template <class F>
class PartitionedFunction {
 public:
  explicit PartitionedFunction(std::optional<LayoutMap> results = std::nullopt) : map_(std::move(results)) {}

  /// Runs the function, and returns its results as `Sharded` tensors.
  template <detail::Shardable... A>
  auto operator()(const A&... arguments) const {
    using namespace detail;
    using Call = OnDevices<F, A...>;
    MeshArguments given(arguments...);
    const std::vector<MeshResult> results = wanted<typename Call::Result>(given);
    std::vector<Shards> computed = run<Call>(given, results, std::vector<Shards*>(results.size()), arguments...);
    auto next = computed.begin();
    return from_shards<typename Call::Result>(next);
  }

  /// Runs the function into tensors of the results' shapes, which keep their layouts, and may be arguments too.
  template <class Destination, detail::Shardable... A>
  void into(Destination&& destination, const A&... arguments) const {
    using namespace detail;
    using Call = OnDevices<F, A...>;
    if constexpr (tree::all_leaves<ReceivesOnMesh, Destination, typename Call::Result>()) {
      MeshArguments given(arguments...);
      const MeshDestinations targets(destination, given);
      targets.finish(run<Call>(given, targets.results, targets.shards, arguments...));
    } else {
      refuse<DestinationDoesNotFit<std::remove_cvref_t<Destination>, typename Call::Result>>();
    }
  }

  /// What a call on these arguments would do. It runs nothing, so one process may ask alone.
  template <detail::Shardable... A>
  [[nodiscard]] MeshPlan plan(const A&... arguments) const {
    using namespace detail;
    using Call = OnDevices<F, A...>;
    MeshArguments given(arguments...);
    const std::vector<MeshResult> results = wanted<typename Call::Result>(given);
    return mesh_function<typename Call::Traced>()
        .program_for(given.the_mesh(), given.all, results)
        ->describe(given.the_mesh(), given.all,
                   outline_of_type<std::tuple<tree::Map<MeshForm, A>...>>().leaf_names({}));
  }

 private:
  template <class Result>
  std::vector<detail::MeshResult> wanted(detail::MeshArguments& given) const {
    using namespace detail;
    if (!map_) return std::vector<MeshResult>(tree::leaf_count<Result>);
    std::vector<MeshResult> results;
    for (const Assignment& each : assign_layouts("partition", outline_of_type<Result>(), *map_)) {
      given.note(each.layout);
      results.push_back({each.layout, std::nullopt, each.subject("partition")});
    }
    return results;
  }

  template <class Call>
  static std::vector<detail::Shards> run(const detail::MeshArguments& given,
                                         const std::vector<detail::MeshResult>& results,
                                         const std::vector<detail::Shards*>& destinations, const auto&... arguments) {
    using namespace detail;
    std::vector<Shards> computed;
    const Mesh& mesh = given.the_mesh();
    MeshAccess::transport(mesh).together([&] {
      (detail::validate(arguments), ...);
      given.expect_same_everywhere();
      computed = mesh_function<typename Call::Traced>()
                     .program_for(mesh, given.all, results)
                     ->run(mesh, given.all, destinations);
    });
    return computed;
  }

  std::optional<LayoutMap> map_;
};

/// Makes a lambda without captures, or a compiled function, run on the mesh of its arguments. Each result comes in the
/// layout that it is computed in. With a map, each comes in the layout of its path, as `distribute` would give it, so a
/// function that makes a model from a key makes it straight in its shards.
template <class F>
  requires std::is_empty_v<F> && std::is_default_constructible_v<F>
[[nodiscard]] PartitionedFunction<F> partition(const F& /*function*/, std::optional<LayoutMap> results = std::nullopt) {
  return PartitionedFunction<F>(std::move(results));
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft

// `Sharded`: a tensor that is spread over a mesh, and the ways to split it, gather it and lay it out anew.
#pragma once

#include <ostream>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "weft/mesh/shards.hpp"

namespace weft {
namespace detail {

template <class T, Index>
inline constexpr Index always_dyn = dyn;

}  // namespace detail

/// Its extents are those of the whole tensor. Copying it copies the shards of this process.
template <Element T, Index... Extents>
  requires detail::ValidExtents<Extents...>
class Sharded {
 public:
  using value_type = T;
  using shape_type = detail::Shape<Extents...>;
  static constexpr int rank = sizeof...(Extents);

  explicit Sharded(detail::Shards shards) : detail_shards(std::move(shards)) {}

  [[nodiscard]] const Layout& layout() const { return detail_shards.layout; }
  /// The length of an axis of the whole. A negative axis counts from the end.
  [[nodiscard]] Index extent(int axis) const { return detail_shards.dims[detail::checked_axis("extent", axis, rank)]; }
  [[nodiscard]] Index size() const { return detail_shards.bytes() / Index{sizeof(T)}; }

  /// What one device of this process holds.
  [[nodiscard]] auto local(int device) const& {
    if (device < 0 || device >= layout().mesh().size())
      detail::fail("Sharded: the mesh " + detail::axes_text(layout().mesh().axes()) + " has no device " +
                   std::to_string(device));
    if (!layout().mesh().is_local(device))
      detail::fail("Sharded: device " + std::to_string(device) + " does not belong to this process");
    return detail_shards.part(device).template view<T, detail::always_dyn<T, Extents>...>();
  }
  void local(int) && = delete;

  /// The one element, which every device holds.
  [[nodiscard]] T item() const
    requires(rank == 0)
  {
    return *static_cast<const T*>(detail_shards.first_part().data());
  }

  /// Prints the type, the shape and the layout. `unshard` gives the elements.
  friend std::ostream& operator<<(std::ostream& out, const Sharded& x) {
    return out << detail::name_of(detail::dtype_of<T>) << ' ' << detail::shape_text(x.detail_shards.dims) << " as "
               << x.layout();
  }

  detail::Shards detail_shards;
};

namespace detail {

template <class X>
inline constexpr bool is_sharded = false;
template <class T, Index... Extents>
inline constexpr bool is_sharded<Sharded<T, Extents...>> = true;

template <class X, class>
struct LeafIsPlain : std::bool_constant<!is_sharded<X>> {};
template <class X, class>
struct LeafIsShardable : std::bool_constant<is_sharded<X> || HasData<X>> {};

/// A `Sharded`, a tensor, a view, an expression or a number, or a tuple or a struct of such.
template <class X>
concept Shardable = tree::all_leaves<LeafIsShardable, X, X>();
/// The same, with at least one `Sharded`.
template <class X>
concept OnMesh = Shardable<X> && !tree::all_leaves<LeafIsPlain, X, X>();

/// The mesh of the first sharded leaf, or null.
const Mesh* first_mesh(const auto&... trees) {
  const Mesh* mesh = nullptr;
  const auto look = [&]<class Leaf>([[maybe_unused]] const Leaf& leaf) {
    if constexpr (is_sharded<Leaf>)
      if (mesh == nullptr) mesh = &leaf.layout().mesh();
  };
  (tree::for_each(look, trees), ...);
  return mesh;
}

const Mesh& mesh_of(const OnMesh auto& x) { return *detail::first_mesh(x); }

template <class X>
struct ShardedForImpl {
  using type = Like<Sharded, typename X::value_type, X>;
};
template <Scalar X>
struct ShardedForImpl<X> {
  using type = Sharded<NumberType<X>>;
};
template <class X>
using ShardedFor = typename ShardedForImpl<X>::type;

/// Splits a leaf of a `Shardable`. `subject` begins the message of an error.
template <class X>
Shards split_up(const std::string& subject, const X& x, const Layout& layout) {
  Shards shards(layout);
  Transport& transport = MeshAccess::transport(layout.mesh());
  const auto allocate = [&](DType dtype, const Dims& dims) {
    expect_fit(subject, dims, layout);
    shards.reset(dtype, dims);
  };
  const auto from_memory = [&](const ArrayRef& whole) {
    allocate(whole.dtype, whole.dims);
    const std::string_view bytes = whole.bytes();
    transport.expect_same(subject, bytes);
    shards.write(0, std::as_bytes(std::span(bytes)));
  };
  if constexpr (is_sharded<X>) {
    const Shards& from = x.detail_shards;
    if (from.layout == layout) {
      transport.together([&] { shards = from; });
    } else {
      transport.together([&] { allocate(from.dtype, from.dims); });
      from.transport().together([&] { from.stream([&](Index offset, auto piece) { shards.write(offset, piece); }); });
    }
  } else if constexpr (Dense<X>) {
    transport.together([&] { from_memory(detail::ref_to(x)); });
  } else {
    transport.together([&] { from_memory(ref_to(AnyTensor(x))); });
  }
  return shards;
}

}  // namespace detail

/// Splits a tensor, a view or an expression. Every process passes the same value, and keeps its own shards.
template <detail::HasData X>
[[nodiscard]] detail::ShardedFor<X> shard(const X& x, const Layout& layout) {
  return detail::ShardedFor<X>(detail::split_up("shard", x, layout));
}

/// The same elements in another layout, which may be on another mesh. No process holds the whole on the way.
template <class T, Index... Extents>
[[nodiscard]] Sharded<T, Extents...> relayout(const Sharded<T, Extents...>& x, const Layout& layout) {
  return Sharded<T, Extents...>(detail::split_up("relayout", x, layout));
}

/// Gathers a sharded tensor into a `Tensor`, or a sharded model into a plain one, in every process.
template <detail::OnMesh X>
[[nodiscard]] auto unshard(const X& x) {
  using namespace detail;
  const auto gathered = []<class Leaf>(const Leaf& leaf) {
    if constexpr (is_sharded<Leaf>) {
      const Shards& shards = leaf.detail_shards;
      return shards.transport().result_of([&] {
        auto whole = uninitialized<Like<Tensor, typename Leaf::value_type, Leaf>>("unshard", shards.dims);
        shards.read_all(whole.data());
        return whole;
      });
    } else {
      return leaf;
    }
  };
  return tree::map(gathered, x);
}

}  // namespace weft

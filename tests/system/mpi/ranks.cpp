// The MPI transport. It runs under mpirun with four ranks, each of which checks what it sees.
#include <cstdlib>
#include <optional>
#include <string>
#include <thread>
#include <tuple>

#include "io/scratch.hpp"
#include "mesh/support.hpp"
#include "weft/mpi.hpp"

namespace {

using namespace weft;
using namespace weft::test;

template <class Value>
struct Positive {
  Value value;
  void validate() const {
    if (value.item() <= 0) throw Error("it is not positive");
  }
  WEFT_EXTENSION_TYPE(Positive, "example.Positive", value);
};

template <class Weights, class Scale>
struct Scaled {
  Weights weights;
  Scale scale;
  constexpr auto operator()(const auto& x) const { return x * weights * scale.value; }
  WEFT_EXTENSION_TYPE(Scaled, "example.Scaled", weights, scale);
};

struct Ranks {
  Mesh mesh = mpi::mesh({{"batch", 2}, {"model", 2}});
  Mesh alone{{"batch", 1}, {"model", 1}};
  int rank = 0;

  Ranks() { MPI_Comm_rank(MPI_COMM_WORLD, &rank); }
};

TEST_CASE_METHOD(Ranks, "a mesh must match the ranks, and each rank holds only its own shard") {
  CHECK_ERROR(mpi::mesh({{"batch", 3}}), "(batch=3) has 3 devices", "4 ranks");
  const Tensor<int, 2, 2> x{{0, 1}, {2, 3}};
  const auto split = shard(x, Layout(mesh, {"batch", "model"}));
  CHECK(elements(split.local(rank)) == Elements{static_cast<double>(rank)});
  CHECK_ERROR(split.local((rank + 1) % 4), "does not belong");
  CHECK(all_elements(relayout(split, Layout(mesh, {"model", u}))) == elements(x));
  CHECK_ERROR(shard(Tensor<int, 2>{0, rank / 3}, Layout(mesh, {u})), "different values");
  const Tensor<int, 2> ids{0, rank == 1 ? 7 : 1};
  CHECK_ERROR(shard(gather<0>(x, ids), Layout(mesh, {u, u})), "index 7");
}

TEST_CASE_METHOD(Ranks, "each collective gives what one device does") {
  constexpr auto products = [](auto x) {
    const auto gram = matmul(transpose(x), x);
    return std::tuple{gram, sum<1>(cast<int>(x)), cumsum<0>(x)};
  };
  const auto run = [&](const Mesh& on) {
    LayoutMap results(on);
    results.insert("0", Layout(on, {"model", "batch"}));
    const auto x = shard(small_numbers<float>(1, 6, 4), Layout(on, {"batch", "model"}));
    const auto f = partition(products, results);
    return std::pair{all_elements(f(x)), traffic(f.plan(x))};
  };
  const auto [got, collectives] = run(mesh);
  CHECK(got == run(alone).first);
  for (const char* wanted : {"all-reduce model", "all-gather batch", "reduce-scatter batch"})
    CHECK(collectives.find(wanted) != std::string::npos);
}

TEST_CASE_METHOD(Ranks, "an error on one rank ends the step on all, and the mesh works afterwards") {
  const auto total = partition([](auto table, auto ids) { return sum(gather<0>(table, ids)); });
  const auto table = shard(Tensor<float, 3>{1, 2, 4}, Layout(mesh, {u}));
  const Layout each(mesh, {"batch", "model"});
  using Ids = Tensor<int, dyn, dyn>;
  const auto good = shard(Ids{{0, 1}, {2, 2}}, each);
  const auto longer = shard(Ids{{0, 1}, {2, 2}, {0, 0}, {0, 0}}, Layout(mesh, {u, u}));
  CHECK_ERROR(total(table, shard(Ids{{0, 1}, {7, 2}}, each)), "index 7", rank == 2 ? "gather" : "rank 2 failed");
  CHECK_ERROR(total(table, rank == 1 ? longer : good), "out of step");
  CHECK(total(table, good).item() == 11);
}

TEST_CASE_METHOD(Ranks, "rank 0 writes the file, and every rank reads its own shards") {
  const Folder folder;
  std::string path = folder / "model";
  MPI_Bcast(path.data(), static_cast<int>(path.size()), MPI_CHAR, 0, MPI_COMM_WORLD);
  const auto x = small_numbers<float>(1, 1500, 1000);
  const auto split = shard(x, Layout(mesh, {"batch", "model"}));
  save(path, std::tuple{split, 7});
  std::tuple<Tensor<float, dyn, dyn>, int> plain;
  restore(path, plain);
  CHECK(identical(plain, std::tuple{x, 7}));

  std::tuple other{shard(Tensor<float, dyn, dyn>::zeros(2, 2), Layout(mesh, {"model", u})), 0};
  CHECK_ERROR(restore(rank == 2 ? path + ".missing" : path, other), "cannot open");
  CHECK(std::get<0>(other).size() == 4);
  restore(path, other);
  CHECK(identical(unshard(other), plain));
  CHECK_ERROR(save(path + "/below", split), "cannot");
  save(path + ".newer", std::tuple{split, 8});
  CHECK_ERROR(restore(rank == 1 ? path + ".newer" : path, other), "different files");
}

TEST_CASE_METHOD(Ranks, "a model that is invalid on one rank alone is an error on all") {
  Scaled model{shard(Tensor<float, 2>{1, 2}, Layout(mesh, {"model"})),
               Positive<Tensor<float>>{rank == 1 ? 0.0F : 1.0F}};
  const auto x = small_numbers<float>(1, 4, 2);
  CHECK_ERROR(nn::fit(model, x, x, nn::MeanSquaredError{}, nn::Sgd{}), "not positive");
  CHECK_ERROR(nn::evaluate(model, x, x, nn::MeanSquaredError{}), "not positive");
  CHECK_ERROR(nn::predict(model, x), "not positive");
  CHECK_ERROR(nn::training_state(model, nn::Sgd{.momentum = rank == 3 ? 2.0 : 0.0}), "momentum");
  model.scale.value = 1;
  CHECK(nn::predict(model, x)(3, 1) == 2 * x(3, 1));
}

TEST_CASE_METHOD(Ranks, "fit agrees on a key, and ends on all ranks if one rank's callback throws") {
  LayoutMap map(mesh);
  map.insert("kernel", Layout(mesh, {u, "model"}));
  auto model = distribute(nn::Dense{Tensor<float, 3, 2>(), Tensor<float, 2>()}, map);
  const auto x = small_numbers<float>(1, 9, 3);
  const auto y = small_numbers<float>(2, 9, 2);
  bool saves = false;
  const auto train = [&](Index bad_epoch) {
    const auto on_epoch = [&](const nn::Epoch& epoch) {
      if (rank == 3 && epoch.number == bad_epoch) throw Error("the disk is full");
      try {
        if (saves) save("/dev/null/model", model);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): an error that is swallowed must not hide the next
      }
    };
    return nn::fit(model, x, y, nn::MeanSquaredError{}, nn::Sgd{},
                   {.epochs = 2, .batch_size = 4, .on_epoch = on_epoch});
  };
  CHECK_ERROR(nn::fit(model, x, small_numbers<float>(2, rank == 2 ? 8 : 9, 2), nn::MeanSquaredError{}, nn::Sgd{}),
              "y has 8");
  for (const bool with_saves : {false, true}) {
    saves = with_saves;
    CHECK_ERROR(train(1), "the disk is full");
    CHECK_ERROR(train(2), "the disk is full");
    CHECK(train(0).size() == 2);
  }
}

auto eight_on(const Mesh& mesh) { return shard(Tensor<float, 8>::full(1), Layout(mesh, {"batch"})); }

TEST_CASE_METHOD(Ranks, "ranks that call different meshes, or make different ones, are out of step") {
  const auto here = eight_on(mesh);
  const auto there = eight_on(mpi::mesh({{"batch", 4}}));
  CHECK_ERROR(unshard(rank == 0 ? here : there), "out of step");
  CHECK_ERROR(rank == 0 ? save_weights("/dev/null", here) : static_cast<void>(mpi::mesh({{"batch", 4}})),
              "out of step");
  CHECK_ERROR(mpi::mesh({{rank == 1 ? "model" : "batch", 4}}), "out of step");
  CHECK_ERROR(mpi::mesh({{"batch", rank == 1 ? 0 : 4}}), "at least 1 device");
  CHECK(all_elements(there) == Elements(8, 1));
}

TEST_CASE("a rank that destroys its mesh is an error on the others, and all can make a new one") {
  for (int iteration = 0; iteration < 8; ++iteration) {
    MPI_Comm ranks = MPI_COMM_WORLD;
    if (iteration >= 4) MPI_Comm_dup(MPI_COMM_WORLD, &ranks);
    std::optional x = eight_on(mpi::mesh({{"batch", 4}}, ranks));
    CHECK(all_elements(*x) == Elements(8, 1));
    if (x->layout().mesh().is_local(iteration % 4)) {
      CHECK_ERROR(save_weights("/dev/null", *x), "has left");
      CHECK_ERROR(unshard(*x), "destroyed the mesh");
    } else if (iteration % 2 == 0 || x->layout().mesh().is_local(0)) {
      x.reset();
    }
    if (iteration % 2 == 0) MPI_Barrier(MPI_COMM_WORLD);
    CHECK(all_elements(eight_on(mpi::mesh({{"batch", 4}}, ranks))) == Elements(8, 1));
    if (iteration >= 4) MPI_Comm_free(&ranks);
  }
}

TEST_CASE_METHOD(Ranks, "threads take turns with a mesh") {
  const auto x = eight_on(mesh);
  std::string mismatch;
  const auto from_thread = [&] {
    std::thread([&] { mismatch = error_mismatch([&] { static_cast<void>(unshard(x)); }, {"another thread"}); }).join();
  };
  from_thread();
  CHECK(mismatch == "nothing was thrown");
  detail::MeshAccess::transport(mesh).together(from_thread);
  CHECK(mismatch.empty());
}

// Each of these needs a run of its own.

TEST_CASE_METHOD(Ranks, "a rank that ends with its mesh alive is an error on the others", "[.exit]") {
  const auto x = eight_on(mesh);
  if (rank != 0) std::exit(0);  // NOLINT(concurrency-mt-unsafe)
  CHECK_ERROR(save_weights("/dev/null", x), "rank 1 has left", "ended");
  CHECK_ERROR(mpi::mesh({{"batch", 4}}), "has left");
}

TEST_CASE("a program that runs MPI itself gets errors for other threads, and for ranks that finalise", "[.finalize]") {
  MPI_Init(nullptr, nullptr);
  const auto x = eight_on(mpi::mesh({{"batch", 4}}));
  std::string mismatch;
  std::thread([&] { mismatch = error_mismatch([&] { static_cast<void>(unshard(x)); }, {"SERIALIZED"}); }).join();
  CHECK(mismatch.empty());
  // One rank's validate() fails outside the mesh's calls, and its program ends in good order.
  const bool is_bad = x.layout().mesh().is_local(2);
  if (is_bad)
    CHECK_ERROR(eval(Positive<Tensor<float>>{0.0F}), "not positive");
  else
    CHECK_ERROR(unshard(x), "rank 2 has left");
  MPI_Finalize();
  CHECK_ERROR(unshard(x), "finalized");
}

}  // namespace

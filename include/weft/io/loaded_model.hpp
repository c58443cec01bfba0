// A saved model in memory: its signatures verified and planned, and run on untyped tensors.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/dynamic/any_struct.hpp"
#include "weft/interpreter/device.hpp"
#include "weft/interpreter/executor.hpp"
#include "weft/interpreter/op_set.hpp"
#include "weft/interpreter/variable_lock.hpp"
#include "weft/io/model_file.hpp"
#include "weft/io/outline_json.hpp"
#include "weft/runtime/pool_ref.hpp"

namespace weft {

struct LoadOptions {
  /// The user's ops that the model names.
  OpSet ops{};
  /// For each call. It is looked at between kernels and between the iterations of a loop. Zero means none.
  std::chrono::milliseconds timeout{};
  /// A call that needs more bytes than this for one tensor is an error.
  Index largest_buffer = std::numeric_limits<Index>::max();
  /// Shares the larger kernels among its threads. Without one, a call stays on the thread that makes it.
  PoolRef pool{};
  /// A `cuda::Device` that runs the calls and holds the variables. Arguments and results are still on the host.
  DeviceRef device{};
};

namespace detail::io {

struct LoadedSignature {
  std::string name;
  Outline arguments, result;
  std::vector<std::size_t> assigned;
  TilePlan plan;
  std::unique_ptr<const DeviceProgram> on_device;

  [[nodiscard]] std::string text() const { return name + arguments.text() + " -> " + result.text(); }
};

/// A function that has come from a file of another format.
struct ImportedSignature {
  std::string name;
  Outline arguments, result;
  std::shared_ptr<const Graph> graph;  // and its tables
  std::function<void(const std::filesystem::path&)> save;
};

/// A C++ number in the element type that a signature wants.
inline std::uint64_t convert_number(const Outline& number, DType wanted) {
  const Bits bits = visit_dtype(number.dtype, [&]<class T>(std::type_identity<T>) {
    const T value = *static_cast<const T*>(number.data);
    return is_floating(wanted) ? to_bits(static_cast<double>(value)) : to_bits(value);
  });
  const bool changes_sign = is_unsigned(wanted) != is_unsigned(number.dtype) && bits >= sign_bit;
  if (is_integer(wanted) && (changes_sign || narrow(wanted, bits) != bits))
    fail(std::string("a number is out of the range of ") + name_of(wanted));
  return element_of(wanted, narrow(wanted, bits));
}

class LoadedModel {
 public:
  VariableLock lock;
  std::vector<LoadedSignature> signatures;

  LoadedModel(ModelFile file, const Registry& builtin, const LoadOptions& options)
      : variables_(file), registry_(builtin.with(options.ops)), options_(options), description_(std::move(file.text)) {
    for (const auto& [name, x] : file.tensors) supplies_.tables.emplace(name, read_tensor(x));
    supplies_.find_op = [this](const std::string& name, Kind user) -> const OpInfo& {
      const OpCode* const code = registry_.find(name);
      if (code == nullptr) fail("unknown op " + in_quotes(name) + ". Add it to the ops in the LoadOptions");
      if ((code->fits != nullptr) != (user == Kind::routine))
        fail("the op " + in_quotes(name) + " is of the wrong kind");
      return *code->info;
    };
    for (const JsonField& json : file["signatures"].list(most_signatures))
      within("signature " + in_quotes(json["name"].text()), [&] { signatures.push_back(read_signature(json)); });
    if (device() != nullptr)
      for (const AnyTensor& x : variables_.values) on_device_.push_back({device()->put(ref_to(x))});
  }

  LoadedModel(ImportedSignature imported, const Registry& builtin, const LoadOptions& options)
      : registry_(builtin.with(options.ops)), options_(options), imported_(std::move(imported)) {
    const auto& [name, arguments, result, graph, save] = imported_;
    signatures.push_back({name, arguments, result, {}, TilePlan(*graph, registry_), plan_on_device(*graph)});
  }

  [[nodiscard]] const std::vector<std::string>& variable_names() const { return variables_.names; }

  /// With their present values. Hold the lock to read.
  const SavedVariables& variables() {
    const std::scoped_lock fetching(fetching_);
    for (std::size_t i = 0; i < on_device_.size(); ++i) {
      if (on_device_[i].is_newer) variables_.values[i] = device()->get(on_device_[i].array);
      on_device_[i].is_newer = false;
    }
    return variables_;
  }

  /// Hold the lock to assign.
  void assign(std::string_view name, AnyTensor value) {
    const std::size_t position = variables_.position(name);
    const Outline wanted = Outline::of(ref_to(variables_.values[position]));
    if (const Outline given = Outline::of(ref_to(value)); !wanted.admits(given))
      fail(in_quotes(name) + " is " + wanted.text() + ", not " + given.text());
    if (device() != nullptr) on_device_[position] = {device()->put(ref_to(value))};
    variables_.values[position] = std::move(value);
  }

  /// The first signature of this name that `fits(signature, may_convert)`, if possible with its numbers as they are.
  /// `given()` describes the arguments, for the error.
  [[nodiscard]] const LoadedSignature& find(std::string_view name, const auto& fits, const auto& given) const {
    for (const bool may_convert : {false, true})
      for (const LoadedSignature& signature : signatures)
        if (signature.name == name && fits(signature, may_convert)) return signature;
    std::string named;
    std::string all;
    for (const LoadedSignature& signature : signatures) {
      all += "\n  " + signature.text();
      if (signature.name == name) named += "\n  " + signature.text();
    }
    if (named.empty()) fail("no signature has this name. The model has" + (all.empty() ? " none" : ':' + all));
    fail("the arguments " + given() + " fit nothing that was saved:" + named);
  }

  /// `given` has a tensor that fits each input, and `places` one for each tensor of the result. `accept` may still fail
  /// the call once they are filled.
  template <class = void>
  void run(const LoadedSignature& signature, const std::vector<const Outline*>& given, const Places& places,
           const std::function<void()>& accept);

  /// The result's tensors, in order.
  std::vector<AnyTensor> run(const LoadedSignature& signature, const std::vector<const Outline*>& given) {
    std::vector<AnyTensor> results;
    Places places;
    signature.result.for_each_leaf([&](const Outline& leaf) {
      places.emplace_back([&, position = places.size()](const Dims& dims) {
        return AnyTensorAccess::reset(results[position], leaf.dtype, dims);
      });
    });
    results.resize(places.size());
    run(signature, given, places, [] {});
    return results;
  }

  void save(const std::filesystem::path& path) {
    if (imported_.save) return imported_.save(path);
    const auto reading = lock.to_read();
    RawTensors tensors;
    for (const auto& [name, x] : supplies_.tables) tensors.emplace(name, RawTensor::of(x));
    for (const auto& variable : variables().raw()) tensors.insert(variable);
    write_model(path, description_, tensors);
  }

 private:
  struct Inputs {
    std::vector<ArrayRef> arrays;
    static Index tensor_bytes() { return 0; }
  };

  struct VariableOnDevice {
    DeviceArray array;
    bool is_newer = false;  // than the value on the host
  };

  [[nodiscard]] const Accelerator* device() const { return options_.device.detail_accelerator.get(); }

  [[nodiscard]] std::unique_ptr<const DeviceProgram> plan_on_device(const Graph& graph) const {
    return device() != nullptr ? device()->plan(graph) : nullptr;
  }

  [[noreturn]] static void refuse_new_shape() { fail("it would change the shape of a variable"); }

  void run_on_device(const LoadedSignature& signature, const std::vector<ArrayRef>& inputs, const Places& places,
                     const std::function<void()>& accept, const RunContext& context) {
    std::vector<DeviceArgument> arguments;
    arguments.reserve(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i)
      arguments.push_back(i < on_device_.size() ? DeviceArgument::of(on_device_[i].array) : DeviceArgument{inputs[i]});
    std::vector<DeviceArray> updates(signature.assigned.size());
    std::vector<DeviceResult> results;
    for (const auto& place : places)
      results.push_back({.on_host = [&](DType, const Dims& dims) { return place(dims); }});
    for (DeviceArray& update : updates) results.push_back({&update});
    signature.on_device->run(arguments, results, context);
    for (std::size_t k = 0; k < updates.size(); ++k)
      if (updates[k].dims != on_device_[signature.assigned[k]].array.dims) refuse_new_shape();
    accept();
    for (std::size_t k = 0; k < updates.size(); ++k) on_device_[signature.assigned[k]] = {std::move(updates[k]), true};
  }

  LoadedSignature read_signature(const JsonField& json) {
    Outline arguments = read_outline(json["arguments"]);
    Outline result = read_outline(json["result"]);
    if (arguments.kind != Outline::tuple) fail("'arguments' must be a tuple");
    std::vector<std::size_t> assigned;
    for (const JsonField& name : json["assigns"].list(variables_.names.size()))
      assigned.push_back(variables_.position(name.text()));
    const Graph graph = GraphReader(json["graph"], supplies_).run();
    TilePlan plan(graph, registry_);

    std::vector<Outline> inputs;
    std::vector<Outline> outputs;
    inputs.reserve(variables_.values.size());
    for (const AnyTensor& x : variables_.values) inputs.push_back(Outline::of(ref_to(x)));
    arguments.for_each_leaf([&](const Outline& leaf) { inputs.push_back(leaf); });
    result.for_each_leaf([&](const Outline& leaf) { outputs.push_back(leaf); });
    for (const std::size_t position : assigned) outputs.push_back(inputs[position]);
    expect_interface(graph, inputs, outputs);
    return {json["name"].text(), std::move(arguments), std::move(result),
            std::move(assigned), std::move(plan),      plan_on_device(graph)};
  }

  /// Callers size their memory by the outlines, so the graph must agree with them.
  static void expect_interface(const Graph& graph, const std::vector<Outline>& inputs,
                               const std::vector<Outline>& outputs) {
    if (std::cmp_not_equal(graph.parameters, inputs.size()) || std::cmp_not_equal(graph.outputs, outputs.size()))
      fail("its graph has the wrong number of parameters or outputs");
    for (const Node& node : graph.nodes) {
      if (node.kind != Kind::parameter && node.kind != Kind::output) continue;
      const Outline& declared = (node.kind == Kind::output ? outputs : inputs)[static_cast<std::size_t>(node.number())];
      if (const Outline found = Outline::of({node.dtype, graph.sizes.known(node.shape)}); !declared.admits(found))
        fail("its graph has " + found.text() + " in place of " + declared.text());
    }
  }

  SavedVariables variables_;
  std::vector<VariableOnDevice> on_device_;
  std::mutex fetching_;
  Registry registry_;
  LoadOptions options_;
  std::string description_;
  GraphSupplies supplies_;
  ImportedSignature imported_;  // in place of those two
};

template <class>
void LoadedModel::run(const LoadedSignature& signature, const std::vector<const Outline*>& given, const Places& places,
                      const std::function<void()>& accept) {
  // An imported graph was built here, and so is not forged.
  RunContext context{.team = options_.pool.detail_team.get(),
                     .largest_buffer = options_.largest_buffer,
                     .hides_old_bytes = imported_.graph == nullptr};
  context.start_clock(options_.timeout);
  const auto reading = signature.assigned.empty() ? lock.to_read(context) : VariableLock::Reading();
  const auto assigning = signature.assigned.empty() ? VariableLock::Assigning() : lock.to_assign(context);

  const ThreadLoan<Inputs> kept;
  std::vector<ArrayRef>& inputs = kept->arrays;
  inputs.clear();
  // With a device, another thread may be fetching these values.
  for (const AnyTensor& x : variables_.values) inputs.push_back(device() != nullptr ? ArrayRef{} : ref_to(x));
  std::list<AnyTensor> numbers;
  for (const Outline* x : given) {
    const DType wanted = signature.plan.parameters[inputs.size()].dtype;
    inputs.push_back({wanted, x->dims, x->data});
    if (x->dtype == wanted) continue;
    const std::uint64_t bytes = convert_number(*x, wanted);
    inputs.back().data = numbers.emplace_back(copy_of({wanted, {}, &bytes})).data();
  }

  if (device() != nullptr) return run_on_device(signature, inputs, places, accept, context);

  // The variables change only once the whole call has succeeded.
  std::vector<AnyTensor> updates(signature.assigned.size());
  const auto output = [&](std::size_t number, DType dtype, const Dims& dims) -> void* {
    if (number < places.size()) return places[number](dims);
    number -= places.size();
    if (dims != inputs[signature.assigned[number]].dims) refuse_new_shape();
    return AnyTensorAccess::reset(updates[number], dtype, dims);
  };
  TileExecutor(signature.plan, context).run([&](std::size_t number) { return inputs[number]; }, output);
  accept();
  for (std::size_t k = 0; k < updates.size(); ++k) variables_.values[signature.assigned[k]] = std::move(updates[k]);
}

#ifdef WEFT_DETAIL_EXTERN_IO
WEFT_DETAIL_EXTERN_IO template void LoadedModel::run(const LoadedSignature& signature,
                                                     const std::vector<const Outline*>& given, const Places& places,
                                                     const std::function<void()>& accept);
#endif

}  // namespace detail::io
}  // namespace weft

// What the device's tests share. It is the one file that builds the text of every built-in op.
#include "system/gpu/support.hpp"

#include <dlfcn.h>

#include "support/random_nodes.hpp"

namespace weft::detail::gpu {

const Queue& test_queue() {
  static const Queue queue{stream_on(Context::of(0))};
  return queue;
}

const OpTexts& test_ops() {
  static const OpTexts ops = [] {
    OpTexts own;
    own.add<CostlyNegative, 1>();
    return own.then(builtin_op_texts());
  }();
  return ops;
}

std::string unforeseen_op(const Graph& graph, const GpuProgram& program) {
  const Vector<OpUse> uses = ops_used(has_complex(graph) ? lower_complex(graph) : graph);
  const Plan& plan = program.plan.plan;
  for (const Term& term : plan.terms) {
    if (term.op_id == 0) continue;
    const OpUse use{term.op_id, operand_type(plan, term), static_cast<std::size_t>(term.op->arity)};
    if (std::ranges::count(uses, use) == 0) return std::string(term.op->name) + " of " + name_of(use.type);
  }
  return {};
}

std::vector<PlainArray> run_on_device(const GpuProgram& program, const std::vector<PlainArray>& arguments,
                                      const std::vector<PlainArray>* in_place) {
  const Queue& queue = test_queue();
  std::vector<DeviceArray> inputs;
  std::vector<DeviceArgument> given;
  inputs.reserve(arguments.size());
  for (const PlainArray& x : arguments)
    given.push_back(
        DeviceArgument::of(inputs.emplace_back(uploaded(queue.stream, {x.dtype, x.dims, x.to_memory().data()}))));

  std::vector<DeviceArray> outputs(static_cast<std::size_t>(program.plan.plan.graph.outputs));
  std::vector<DeviceResult> results;
  std::vector<DeviceArray> left = inputs;
  for (std::size_t number = 0; number < outputs.size(); ++number) {
    const auto is_alike = [&](const DeviceArray& x) {
      return in_place != nullptr && x.dtype == (*in_place)[number].dtype && x.dims == (*in_place)[number].dims;
    };
    if (const auto found = std::ranges::find_if(left, is_alike); found != left.end()) {
      outputs[number] = *found;
      left.erase(found);
    }
    results.push_back({&outputs[number]});
  }
  DeviceScratch scratch;  // none to spare
  program.run(queue.stream, scratch, given, results, {});

  std::vector<PlainArray> all;
  for (const DeviceArray& x : outputs) {
    std::vector<std::byte> memory(static_cast<std::size_t>(Span::of(x).bytes()));
    download(queue.stream, memory.data(), x);
    all.push_back(PlainArray::from_memory(x.dtype, x.dims, memory.data()));
  }
  return all;
}

bool is_in_shard(std::uint32_t number) {
  const std::string shard = environment("WEFT_SHARD") != nullptr ? environment("WEFT_SHARD") : "0/1";
  return number % std::stoul(shard.substr(shard.find('/') + 1)) == std::stoul(shard);
}

long calls_of(const char* function) {
  static const auto count = [] {
    const char* const file = environment("WEFT_CUDA_DRIVER");
    return reinterpret_cast<long (*)(const char*)>(file == nullptr ? nullptr
                                                                   : dlsym(dlopen(file, RTLD_NOW), "stand_in_count"));
  }();
  return count == nullptr ? -1 : count(function);
}

}  // namespace weft::detail::gpu

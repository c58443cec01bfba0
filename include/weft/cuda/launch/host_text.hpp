// Writes a plan as one .cu file: its kernels, and its steps as a function on the CUDA runtime.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "weft/cuda/launch/plan.hpp"

namespace weft::detail::gpu {

inline constexpr const char* file_text =
    R"(// Written by weft. Compile it with: nvcc -std=c++17 --fmad=false [-Dweft_function=another_name]
//
// weft_function starts the work on a stream. Its arrays are dense, row-major and apart, in device memory that is aligned
// to 16 bytes. It returns cudaErrorInvalidValue for extents that do not fit together, and for an index out of range.
$0
#ifndef __CUDACC_RTC__
#include <string.h>
#pragma nv_diag_suppress 177, 550  // variables that are never read
#define KERNEL(threads) static __global__ void __launch_bounds__(threads)
#endif
$1
$2
#ifndef __CUDACC_RTC__
#define TRY(call) if (const cudaError_t status = call) return status

namespace {
struct Block {
  cudaStream_t stream;
  char* data = nullptr;
  i64 bytes = 0;
  ~Block() { if (data != nullptr) cudaFreeAsync(data, stream); }
  cudaError_t reserve(i64 wanted) {
    if (wanted <= bytes) return cudaSuccess;
    if (data != nullptr) cudaFreeAsync(data, stream);
    data = nullptr, bytes = wanted;
    return cudaMallocAsync((void**)&data, wanted, stream);
  }
  void swap(Block& other) {
    char* const own = data;
    const i64 own_bytes = bytes;
    data = other.data, bytes = other.bytes, other.data = own, other.bytes = own_bytes;
  }
};
[[maybe_unused]] i64 least(i64 a, i64 b) { return a < b ? a : b; }
[[maybe_unused]] i64 most(i64 a, i64 b) { return a < b ? b : a; }
template <class T> u64 word(T x) { u64 bits = 0; memcpy(&bits, &x, sizeof x); return bits; }
template <class... Parameter, class... Argument>
cudaError_t launch(void (*kernel)(Parameter...), i64 blocks, int threads, cudaStream_t stream, Argument... arguments) {
  u64 words[]{word(arguments)..., 0};
  void* pointers[sizeof words / 8];
  for (u64 i = 0; i < sizeof words / 8; ++i) pointers[i] = words + i;
  return cudaLaunchKernel(kernel, dim3(blocks), dim3(threads), pointers, 0, stream);
}
template <class T> cudaError_t fetch(T& to, const void* from, cudaStream_t stream) {
  TRY(cudaMemcpyAsync(&to, from, sizeof to, cudaMemcpyDeviceToHost, stream));
  return cudaStreamSynchronize(stream);
}
}  // namespace

extern "C" cudaError_t weft_function($3) {
$4  return cudaSuccess;
}
#endif
)";

inline constexpr const char* fourier_text = R"(#ifndef __CUDACC_RTC__
#include <cufftXt.h>

namespace {
// A plan takes milliseconds to make, so each transform keeps its latest.
struct Fourier {
  cufftHandle plan = 0;
  size_t bytes = 0;
  i64 lines = 0, length = 0;
  int device = 0;

  ~Fourier() { if (lines > 0) cudaDeviceSynchronize(), cufftDestroy(plan); }
  bool prepare(cufftType type, i64 wanted_lines, i64 wanted_length) {
    int current = 0;
    if (cudaGetDevice(&current) != cudaSuccess) return false;
    if (wanted_lines == lines && wanted_length == length && current == device) return true;
    if (lines > 0) cudaDeviceSynchronize(), cufftDestroy(plan);
    lines = 0, length = wanted_length, device = current;
    if (cufftCreate(&plan)) return false;
    if (cufftSetAutoAllocation(plan, 0) || cufftMakePlanMany64(plan, 1, &length, 0, 1, 0, 0, 1, 0, type, wanted_lines, &bytes))
      return cufftDestroy(plan), false;
    return lines = wanted_lines, true;
  }
  bool run(int direction, void* from, void* to, void* workspace, cudaStream_t stream) const {
    return !cufftSetStream(plan, stream) && (bytes == 0 || !cufftSetWorkArea(plan, workspace)) &&
           !cufftXtExec(plan, from, to, direction);
  }
};
}  // namespace
#endif

)";

class HostWriter final : public Launcher {
 public:
  explicit HostWriter(const GpuPlan& plan) : own_(plan), plan_(plan.plan), graph_(plan_.graph) {}

  std::string run() && {
    declare_arguments();
    for (const PlanOutput& output : plan_.outputs) declare_result(output);
    append(parameters_, ", ", "cudaStream_t stream");
    for (int block = 0; block < plan_.heap_blocks; ++block) declarations_ += fill("  Block heap$0{stream};\n", {block});
    for (int position = 0; position < plan_.steps.size(); ++position) {
      if (position == plan_.entry_steps) begin_work();
      next_temporary_ = 0;
      write(plan_.steps[position]);
    }
    if (plan_.entry_steps == plan_.steps.size()) begin_work();
    if (may_fault())
      line(
          "{ Fault found; TRY(fetch(found, fault.data, stream)); if (found.cause != 0) return cudaErrorInvalidValue; "
          "}");
    for (const PlanOutput& output : plan_.outputs)
      if (own_.is_late(output)) hand_over(output);
    return fill(file_text, {manual_, std::string(prelude), kernels_, parameters_, declarations_ + body_});
  }

  Amount size(Size size) override {
    const SizeExpr& expr = graph_.sizes[size];
    if (!is_leaf(expr.kind)) return Amount::apply(expr.kind, this->size(expr.left), this->size(expr.right));
    if (expr.kind == SizeKind::input) return Amount(fill("n$0", {expr.value}));
    if (expr.kind != SizeKind::measured) return graph_.sizes.value_or(size, 0);
    declare(fill("i64 m$0 = 0;", {expr.value}));
    return Amount(fill("m$0", {expr.value}));
  }
  Word buffer(int node) override {
    const Allocation& allocation = plan_.allocations[plan_.allocation_of[node]];
    const bool is_value =
        allocation.place == Allocation::argument && own_.by_value[static_cast<std::size_t>(allocation.index)];
    constexpr const char* places[]{"(char*)argument$0", "(char*)result$0", "table$0.data", "stack.data + $0",
                                   "heap$0.data"};
    return Amount(fill(is_value ? "argument$0" : places[allocation.place], {allocation.index}));
  }
  bool is_aligned(int /*node*/) override { return true; }
  Word temporary(const Amount& bytes) override { return reserve(fill("temporary$0", {next_temporary_++}), bytes); }
  Word fault() override { return Amount("fault.data"); }

  void launch(std::shared_ptr<const KernelText> kernel, const Amount& blocks, std::vector<Word> arguments) override {
    for (const Helper& helper : kernel->helpers)
      if (defined_.insert(helper.name).second) kernels_ += helper.definition + '\n';
    if (defined_.insert(kernel->name).second) kernels_ += kernel->definition + '\n';
    std::string list;
    for (const Word& argument : arguments) list += ", " + argument.amount.text();
    line(fill("TRY(launch($0, $1, $2, stream$3));", {kernel->name, blocks.text(), kernel->threads, list}));
  }
  void repeat(Index first, Index factor, const Amount& bound, const std::function<void(const Amount&)>& body) override {
    if (bound.known().value_or(INT64_MAX) <= first) return;
    open(fill("for (i64 step = $0; step < $1; step *= $2) {", {first, bound.text(), factor}));
    body(Amount("step"));
    close();
  }
  void indices_are_checked() override {}
  bool multiply(const Products& /*products*/) override { return false; }
  void transform(const Transforms& all) override {
    constexpr const char* types[2][3]{{"C2C", "R2C", "C2R"}, {"Z2Z", "D2Z", "Z2D"}};
    if (defined_.insert("Fourier").second) {
      manual_ += "// Link it with -lcufft.\n";
      kernels_ += fourier_text;
    }
    open(fill("if (static thread_local Fourier fourier; $0 > 0) {", {all.lines.text()}));
    line(fill("if (!fourier.prepare(CUFFT_$0, $1, $2)) return cudaErrorUnknown;",
              {types[all.type == DType::f64 ? 1 : 0][all.form()], all.lines.text(), all.length.text()}));
    const Word workspace = temporary(Amount("fourier.bytes"));
    line(fill("if (!fourier.run(CUFFT_$0, $1, $2, $3, stream)) return cudaErrorUnknown;",
              {all.is_inverse ? "INVERSE" : "FORWARD", all.from.amount.text(), all.to.amount.text(),
               workspace.amount.text()}));
    close();
  }

 private:
  void line(const std::string& statement) { body_.append(2 * indent_, ' ').append(statement) += '\n'; }
  void open(const std::string& statement) {
    line(statement);
    ++indent_;
  }
  void close() {
    --indent_;
    line("}");
  }
  void declare(const std::string& statement) {
    if (defined_.insert(statement).second) declarations_ += "  " + statement + '\n';
  }

  std::string address(int node) { return buffer(node).amount.text(); }
  Amount bytes(int node) { return count(graph_[node].shape) * bytes_of(graph_[node].dtype); }
  Word reserve(const std::string& block, const Amount& size) {
    declare(fill("Block $0{stream};", {block}));
    line(fill("TRY($0.reserve($1));", {block, size.text()}));
    return Amount(block + ".data");
  }
  void send(const std::string& block, const std::string& from, Index size) {
    line(fill("TRY(cudaMemcpyAsync($0, $1, $2, cudaMemcpyHostToDevice, stream));",
              {reserve(block, size).amount.text(), from, size}));
  }

  std::string shape_of(const Extents& shape) {
    std::string text;
    for (const Size extent : shape)
      append(text, ", ",
             graph_.sizes.is_constant(extent) ? std::to_string(graph_.sizes[extent].value) : size(extent).text());
    return '[' + text + ']';
  }

  /// The 16-bit floats are their bits.
  static const char* c_name(DType type) {
    return type == DType::boolean ? "bool" : type_name(is_storage_only(type) ? DType::u16 : type);
  }

  void declare_arguments() {
    for (std::size_t number = 0; const RunPlan::Parameter& parameter : own_.parameters) {
      const bool is_number = own_.numbers[number];
      const bool needs_memory = is_number && !own_.by_value[number];
      append(parameters_, ", ",
             fill(needs_memory ? "$0 number$1"
                  : is_number  ? "$0 argument$1"
                               : "const $0* argument$1",
                  {c_name(part_type(parameter.dtype)), number}));
      for (int axis = 0; axis < parameter.shape.rank; ++axis)
        if (has_axis(parameter.sets_input, axis)) parameters_ += ", i64 " + size(parameter.shape[axis]).text();
      manual_ += fill("//   argument$0: $1$2\n",
                      {number, name_of(parameter.dtype), is_number ? "" : shape_of(parameter.shape)});
      if (needs_memory) {
        send(fill("copy$0", {number}), fill("&number$0", {number}), bytes_of(parameter.dtype));
        line(fill("const char* const argument$0 = copy$0.data;", {number}));
      }
      ++number;
    }
  }

  void declare_result(const PlanOutput& output) {
    const Node& node = graph_[output.node];
    const bool is_late = own_.is_late(output);
    append(parameters_, ", ",
           fill(is_late ? "$0** result$1, i64* shape$1" : "$0* result$1", {c_name(node.dtype), node.number()}));
    const Node declared = own_.declared(output);
    manual_ += is_late
                   ? fill(
                         "//   result$0: $1, whose shape depends on data. Free it with cudaFreeAsync\n"
                         "//   shape$0: room on the host for its $2 extents\n",
                         {node.number(), name_of(declared.dtype), declared.shape.rank})
                   : fill("//   result$0: $1$2\n", {node.number(), name_of(declared.dtype), shape_of(declared.shape)});
  }

  void hand_over(const PlanOutput& late) {
    const int output = late.node;
    const Node& node = graph_[output];
    line(fill("TRY(cudaMallocAsync((void**)result$0, most($1, 1), stream));", {node.number(), bytes(output).text()}));
    copy(fill("*result$0", {node.number()}), output);
    for (int axis = 0; axis < own_.declared(late).shape.rank; ++axis)
      line(fill("shape$0[$1] = $2;", {node.number(), axis, size(node.shape[axis]).text()}));
  }

  [[nodiscard]] bool may_fault() const {
    return std::ranges::any_of(plan_.steps, [&](const Step& step) {
      return (step.kind == StepKind::kernel || step.kind == StepKind::routine) && ways_to_fail(plan_, step) > 0;
    });
  }

  void begin_work() {
    if (plan_.stack_bytes > 0) reserve("stack", plan_.stack_bytes);
    if (may_fault())
      line(fill("TRY(cudaMemsetAsync($0, 0, sizeof(Fault), stream));",
                {reserve("fault", Index{sizeof(Fault)}).amount.text()}));
    for (int number = 0; const Index length : own_.table_bytes) {
      std::string list;
      for (Index i = 0; i < length; ++i)
        list += fill("$0,", {static_cast<const unsigned char*>(graph_.tables[number])[i]});
      line(fill("static const u8 bytes$0[]{$10};", {number, list}));
      send(fill("table$0", {number}), fill("bytes$0", {number}), length);
      ++number;
    }
  }

  void copy(const std::string& to, int source) {
    line(fill("TRY(cudaMemcpyAsync($0, $1, $2, cudaMemcpyDeviceToDevice, stream));",
              {to, address(source), bytes(source).text()}));
  }

  /// A statement that puts the value of a rank-0 node in a size, with the saturation of `size_in`.
  std::string measure(int node, const std::string& into) {
    const DType type = graph_[node].dtype;
    const bool is_value =
        graph_[node].kind == Kind::parameter && own_.by_value[static_cast<std::size_t>(graph_[node].number())];
    return fill(
        "{ $0 value; $1; $2 = $3; }",
        {stored_name(type), fill(is_value ? "value = $0" : "TRY(fetch(value, $0, stream))", {address(node)}), into,
         type == DType::boolean ? "value != 0"
         : type == DType::u64   ? "value >> 63 ? ~0ULL >> 1 : value"
                                : "value"});
  }

  void open_region(const Step& step) {
    const Node& opener = graph_[step.node];
    const std::string iterations = size(opener.size()).text();
    if (opener.kind == Kind::branch) return open(fill("if ($0 > 0) {", {iterations}));
    open(fill("for (i64 iteration = 0; iteration < $0; ++iteration) {", {iterations}));
    if (const int go_on = graph_[plan_.steps[step.index].node].operands[1]; go_on != none)
      line("i64 goes_on; " + measure(go_on, "goes_on") + " if (goes_on == 0) break;");
    if (step.source != none) line(size(step.source).text() + " = iteration;");
  }

  void write(const Step& step) {
    const auto block = [&](int node) { return fill("heap$0", {plan_.allocations[plan_.allocation_of[node]].index}); };
    switch (step.kind) {
      case StepKind::kernel: return own_.launch_kernel(*this, step.index);
      case StepKind::routine: return DeviceRoutine::find(*graph_[step.node].op).launch(*this, graph_, step.node);
      case StepKind::measure: return line(measure(step.node, size(step.index).text()));
      case StepKind::allocate:
        if (own_.is_host_scratch[step.node]) return;
        return line(fill("TRY($0.reserve($1));", {block(step.node), bytes(step.node).text()}));
      case StepKind::copy: return copy(address(step.node), step.source);
      case StepKind::swap: return line(fill("$0.swap($1);", {block(step.node), block(step.source)}));
      case StepKind::open: return open_region(step);
      case StepKind::close: return close();
      case StepKind::check: {
        const Check& check = graph_.check_of(graph_[step.node]);
        line(fill("if ($0 $1 $2) return cudaErrorInvalidValue;",
                  {size(check.left).text(), check.relation == Check::equal ? "!=" : ">", size(check.right).text()}));
      }
    }
  }

  const GpuPlan& own_;
  const Plan& plan_;
  const Graph& graph_;
  std::string manual_, kernels_, parameters_, declarations_, body_;
  std::set<std::string> defined_;
  std::size_t indent_ = 1;
  int next_temporary_ = 0;
};

}  // namespace weft::detail::gpu

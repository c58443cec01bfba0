// Walks a plan's steps for one call, and records their launches. It sends them early only if the host needs a result.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "weft/cuda/driver/cufft.hpp"
#include "weft/cuda/run/bindings.hpp"
#include "weft/cuda/run/library_products.hpp"
#include "weft/interpreter/step_walker.hpp"

namespace weft::detail::gpu {

/// Whatever the graph says, its launches touch no memory but their own: each access is proved to lie in its buffer.
class Recorder final : public Launcher, StepWalker<Recorder> {
 public:
  struct Call {
    const GpuPlan& plan;
    const StreamRef& stream;
    DeviceScratch& scratch;
    std::span<const DeviceArgument> arguments;
    Bindings& bindings;
    Bindings::Lists& lists;
    bool is_rehearsal;  // it compiles and reserves, and launches nothing
  };

  /// A rehearsal ends where it would need a result.
  struct RehearsalIsOver {};

  /// `sizes` is room for them.
  Recorder(const Call& call, const RunContext& context, std::vector<Index>& sizes)
      : StepWalker(call.plan, context), call_(call), slots_(graph_) {
    sizes = call.plan.initial_sizes;
    sizes_ = sizes.data();
  }

  /// Does what every call must: checks the arguments, finds memory for the results, and completes the key.
  void enter() {
    for (const GpuPlan::Window& window : call_.plan.windows) bind_window(window);
    bind_sizes([&](std::size_t number) { return parameter(number); });
    for (std::size_t number = 0; number < call_.arguments.size(); ++number)
      static_cast<void>(argument_bytes(number, parameter(number)));
    run_steps(0, plan_.entry_steps);
    steps_.output_sizes.evaluate(sizes_);
    place_results(false);
    for (const Size size : call_.plan.leaves) call_.lists.key.push_back(sizes_[size]);
    if (!call_.is_rehearsal) call_.bindings.upload();
  }

  /// Follows `enter`. Returns what serves every call with this key, or else null, and has then sent all of it.
  std::shared_ptr<const Recording> record() {
    recording_ = std::make_shared<Recording>();
    bind_allocations();
    run_steps(plan_.entry_steps, plan_.steps.size());
    steps_.late_output_sizes.evaluate(sizes_);
    const bool has_late_shapes =
        std::ranges::any_of(plan_.outputs, [&](auto& output) { return steps_.is_late(output); });
    if (has_late_shapes) {
      send_early();
      place_results(true);
    }
    for (const PlanOutput& output : plan_.outputs)
      if (const Word result = result_of(output); buffer(output.node).slot != result.slot) copy(result, output.node);
    if (has_sent_) {
      send_early();
      return nullptr;
    }
    recording_->load_kernels(call_.stream->context);
    return recording_;
  }

  void send(const std::shared_ptr<const Recording>& launches) const {
    const Recording& recording = *launches;
    std::vector<Address>& slots = call_.lists.slots;
    slots.resize(static_cast<std::size_t>(slots_.blocks));
    for (std::size_t block = DeviceScratch::first_of_plan; const Index bytes : recording.block_bytes)
      slots.push_back(call_.scratch.reserve(call_.stream, block++, bytes, has_sent_));
    Address& fault = slots[static_cast<std::size_t>(slots_.fault)];
    if (recording.fallible > 0) fault = call_.scratch.reserve(call_.stream, DeviceScratch::fault, sizeof(Fault));
    if (call_.stream->is_captured()) call_.scratch.keep_for_graph(launches);
    if (!call_.is_rehearsal) recording.run(*call_.stream, slots, fault);
  }

  /// Whether the host waits for each kernel, to time it or to mind a deadline.
  [[nodiscard]] bool is_watched() const { return context_.records != nullptr || context_.deadline; }

  Amount size(Size size) override { return sizes_[size]; }
  Word buffer(int node) override { return allocation(node).start; }
  bool is_aligned(int node) override { return is_slot_aligned(buffer(node).slot); }
  Word temporary(const Amount& bytes) override { return reserve(next_temporary_++, context_.allow(bytes.value())); }
  Word fault() override {
    may_fault_ = true;
    return {slots_.fault, 0};
  }
  void launch(std::shared_ptr<const KernelText> kernel, const Amount& blocks, std::vector<Word> arguments) override {
    recording_->commands.push_back({Command::launch, blocks.value(), std::move(arguments), std::move(kernel)});
  }
  void repeat(Index first, Index factor, const Amount& bound, const std::function<void(const Amount&)>& body) override {
    for (Index value = first; value < bound.value(); value = checked(SizeKind::multiply, value, factor)) body(value);
  }
  void indices_are_checked() override {
    if (std::exchange(may_fault_, false)) recording_->fallible = recording_->commands.size();
  }
  bool multiply(const Products& products) override {
    const std::vector<Command> calls = LibraryProducts(products).commands(
        *this, call_.stream->context, [&](int slot) { return is_slot_aligned(slot); });
    recording_->commands.insert(recording_->commands.end(), calls.begin(), calls.end());
    return !calls.empty();
  }
  void transform(const Transforms& all) override {
    constexpr int types[2][3]{{Cufft::c2c, Cufft::r2c, Cufft::c2r}, {Cufft::z2z, Cufft::d2z, Cufft::z2d}};
    const auto plan =
        FourierPlan::find(call_.stream->context, types[all.type == DType::f64 ? 1 : 0][all.form()],
                          all.is_inverse ? Cufft::inverse : Cufft::forward, all.lines.value(), all.length.value());
    recording_->commands.push_back(
        {.kind = Command::call, .words = {all.from, all.to, temporary(plan->workspace_bytes())}, .library = plan});
  }

 private:
  friend StepWalker;

  /// A long loop is sent in pieces of this length.
  static constexpr std::size_t most_commands = 4096;

  struct Place {
    Word start;
    Index bytes = 0;
  };

  /// The memory behind a strided argument has no extent.
  [[nodiscard]] ArrayRef parameter(std::size_t number) const {
    const DeviceArgument& given = call_.arguments[number];
    return given.on_device != nullptr && given.on_device->strides ? ArrayRef{given.array.dtype, {dyn}} : given.array;
  }

  void bind_window(const GpuPlan::Window& window) {
    const auto number = static_cast<std::size_t>(window.argument);
    const DeviceArray& given = *call_.arguments[number].on_device;
    for (int axis = 0; axis < given.dims.rank; ++axis) {
      if (!graph_.sizes.is_constant(window.shape[axis])) sizes_[window.shape[axis]] = given.dims[axis];
      sizes_[window.strides[axis]] = given.strides.value_or(Dims{})[axis];
    }
    if (const Dims wanted = dims_from(window.shape, sizes_); wanted != given.dims)
      refuse_argument(number, call_.arguments[number].array, wanted);
  }

  void place_results(bool are_late) {
    for (std::size_t position = 0; const PlanOutput& output : plan_.outputs) {
      const GpuPlan::Overwriting& overwriting = call_.plan.overwriting[position++];
      if (steps_.is_late(output) != are_late) continue;
      const Node node = steps_.declared(output);
      static_cast<void>(context_.allow(byte_count("run", node.dtype, dims_from(node.shape, sizes_))));
      call_.bindings.place(node, dims_from(node.shape, sizes_), are_late ? nullptr : &overwriting);
    }
    call_.bindings.reserve_downloads(are_late);
  }

  [[nodiscard]] Word result_of(const PlanOutput& output) const {
    return {slots_.results + graph_[output.node].number(), 0};
  }
  [[nodiscard]] Address address_of(int slot) const { return call_.lists.slots[static_cast<std::size_t>(slot)]; }
  [[nodiscard]] bool is_slot_aligned(int slot) const { return slot >= slots_.tables || address_of(slot) % 16 == 0; }
  Place& allocation(int node) { return allocations_[static_cast<std::size_t>(plan_.allocation_of[node])]; }

  // The blocks are those of the heap, the stack, the staged results and a step's temporaries, in that order.
  Word reserve(int block, Index bytes) {
    std::vector<Index>& all = recording_->block_bytes;
    all.resize(std::max(all.size(), static_cast<std::size_t>(block) + 1));
    all[static_cast<std::size_t>(block)] = std::max(all[static_cast<std::size_t>(block)], bytes);
    return {slots_.blocks + block, 0};
  }

  void bind_allocations() {
    const Word stack = reserve(plan_.heap_blocks, plan_.stack_bytes);
    if (context_.hides_old_bytes) clear({stack, plan_.stack_bytes});
    for (const Allocation& own : plan_.allocations) {
      const auto number = static_cast<std::size_t>(own.index);
      const auto index = static_cast<int>(own.index);
      allocations_.push_back(
          own.place == Allocation::argument ? Place{{index, 0}, argument_bytes(number, parameter(number))}
          : own.place == Allocation::table  ? Place{{slots_.tables + index, 0}, steps_.table_bytes[number]}
          : own.place == Allocation::stack  ? Place{stack.after(own.index), plan_.stack_bytes - own.index}
          : own.place == Allocation::heap   ? Place{reserve(index, 0)}
                                            : Place{});
    }
    next_temporary_ = plan_.heap_blocks + 1;
    for (const PlanOutput& output : plan_.outputs) {
      if (steps_.is_late(output)) continue;
      const bool is_staged = call_.lists.is_staged[static_cast<std::size_t>(graph_[output.node].number())];
      allocation(output.node) = {is_staged ? temporary(bytes(output.node)) : result_of(output), bytes(output.node)};
      hide_old_bytes(output.node);
    }
    first_temporary_ = next_temporary_;
  }

  void clear(const Place& place) {
    if (place.bytes > 0) recording_->commands.push_back({Command::clear, place.bytes, {place.start}});
  }
  void hide_old_bytes(int node) {
    if (context_.hides_old_bytes && steps_.may_leave_gaps) clear(allocation(node));
  }

  void allocate(int node) {
    const Index size = call_.plan.is_host_scratch[node] ? 0 : context_.allow(bytes(node));
    allocation(node) = {reserve(allocation(node).start.slot - slots_.blocks, size), size};
    hide_old_bytes(node);
  }
  void swap(int node, int source) { std::swap(allocation(node), allocation(source)); }

  void expect_whole(int node) {
    if (bytes(node) > allocation(node).bytes) refuse_access();
  }

  void copy(int node, int source) {
    if (bytes(source) > allocation(node).bytes) refuse_access();
    copy(buffer(node), source);
  }
  void copy(const Word& to, int source) {
    expect_whole(source);
    const Word from = buffer(source);
    const bool is_in_place = std::max(to.slot, from.slot) < slots_.tables
                                 ? address_of(to.slot) == address_of(from.slot)
                                 : to.slot == from.slot && to.amount.value() == from.amount.value();
    if (bytes(source) > 0 && !is_in_place) recording_->commands.push_back({Command::copy, bytes(source), {to, from}});
    if (recording_->commands.size() >= most_commands) send_early();
  }

  Index measure(int node) {
    const Node& own = graph_[node];
    const DeviceArgument* const argument =
        own.kind == Kind::parameter ? &call_.arguments[static_cast<std::size_t>(own.number())] : nullptr;
    if (argument != nullptr && argument->on_device == nullptr)
      return size_in(own.dtype, static_cast<const std::byte*>(argument->array.data));
    if (argument == nullptr) {
      expect_whole(node);
      send_early();
      if (call_.is_rehearsal) throw RehearsalIsOver();
    }
    const Word place = argument != nullptr ? Word(own.number(), 0) : buffer(node);
    std::uint64_t element = 0;
    call_.stream->download(&element, address_of(place.slot) + static_cast<Address>(place.amount.value()),
                           bytes_of(own.dtype));
    call_.stream->wait();
    return size_in(own.dtype, reinterpret_cast<const std::byte*>(&element));
  }

  void kernel(int number) {
    const GpuPlan::KernelPlan& own = call_.plan.kernels[static_cast<std::size_t>(number)];
    own.sizes.evaluate(sizes_);
    const auto expect_inside = [&](int node, const Reach& reach) {
      if (graph_[node].kind == Kind::parameter &&
          parameter(static_cast<std::size_t>(graph_[node].number())).dims == Dims{dyn})
        return;  // a strided view was checked when it was made
      expect_whole(node);
      reach.expect_below(bytes(node) / bytes_of(graph_[node].dtype));
    };
    if (own.product) own.product->for_each_reach(sizes_, expect_inside);
    for (int id = own.tree.first_term; const LoopTree::Leaf& leaf : own.tree.terms) {
      const Term& term = plan_.terms[id++];
      if (leaf.offset.loop == none || !leaf.offset.ever_runs(plan_, sizes_)) continue;
      Reach reach(leaf.offset, sizes_);  // This alone shows that a position does not overflow.
      if (leaf.index != none) reach.add(sizes_[term.scale], sizes_[plan_.terms[leaf.index].offset]);
      if (term.kind != TermKind::position) expect_inside(term.node, reach);
    }
    step([&] { call_.plan.launch_kernel(*this, number); }, [&] { return kernel_record(number, 0); });
  }

  void routine(int id, int /*position*/) {
    const DeviceRoutine& own = DeviceRoutine::find(*graph_[id].op);
    const RoutineCall call = routine_call(id, [&](int node) {
      if (!call_.plan.is_host_scratch[node]) expect_whole(node);
      return nullptr;
    });
    if (!own.fits(call)) refuse_routine(graph_[id]);
    step([&] { own.launch(*this, graph_, id); }, [&] { return routine_record(id); });
  }

  void step(const auto& add_launches, const auto& describe) {
    context_.expect_time_left();
    next_temporary_ = first_temporary_;
    add_launches();
    indices_are_checked();
    if (is_watched()) {
      recording_->load_kernels(call_.stream->context);
      context_.timed([&] { send_early(), call_.stream->wait(); }, describe);
    } else if (recording_->commands.size() >= most_commands) {
      send_early();
    }
  }

  void send_early() {
    recording_->load_kernels(call_.stream->context);
    send(recording_);
    has_sent_ = true;
    const auto rest = std::make_shared<Recording>();
    rest->block_bytes = recording_->block_bytes;
    recording_ = rest;
  }

  Call call_;
  Slots slots_;
  std::shared_ptr<Recording> recording_;
  std::vector<Place> allocations_;
  int first_temporary_ = 0, next_temporary_ = 0;
  bool may_fault_ = false, has_sent_ = false;
};

}  // namespace weft::detail::gpu

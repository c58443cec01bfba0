// A list of launches with its addresses left open, which is run one by one or replayed as a CUDA graph.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "weft/cuda/driver/memory.hpp"
#include "weft/cuda/launch/launcher.hpp"
#include "weft/graph/primitives/segment_extremum.hpp"
#include "weft/runtime/journal.hpp"

namespace weft::detail::gpu {

struct Command {
  enum Kind : std::uint8_t {
    launch,  // `count` blocks of `kernel`
    copy,    // `count` bytes, to the first word from the second
    clear,   // `count` bytes at the word
    call,    // of `library`
  };

  Kind kind = launch;
  Index count = 0;
  std::vector<Word> words{};
  std::shared_ptr<const KernelText> kernel{};
  std::shared_ptr<const LibraryCall> library{};
  CUfunc_st* function = nullptr;
};

class Recording {
 public:
  std::vector<Command> commands;
  /// The commands up to here may report a fault, so the host waits for them before it sends the rest.
  std::size_t fallible = 0;
  std::vector<Index> block_bytes;  // what it needs of a workspace

  void load_kernels(Context& context) {
    std::vector<const KernelText*> kernels;
    for (const Command& command : commands)
      if (command.kind == Command::launch) kernels.push_back(command.kernel.get());
    const std::vector<CUfunc_st*> functions = context.load(kernels);
    for (auto next = functions.begin(); Command & command : commands)
      if (command.kind == Command::launch) command.function = *next++;
  }

  /// `slots` has what the words leave open. Slots that come a second time get a graph, which one call launches.
  void run(const Stream& stream, const std::vector<Address>& slots, Address fault) const {
    std::unique_lock lock(mutex_);
    const std::shared_ptr<const Graphs> graphs = graphs_for(stream, slots);
    lock.unlock();
    const auto send = [&](std::size_t part) {
      if (graphs == nullptr || graphs->parts[part] == nullptr) return enqueue(commands_of(part), slots, stream.handle);
      const std::scoped_lock launching(mutex_);  // a graph is no object for several threads at once
      driver().check(driver().launch_graph(graphs->parts[part].get(), stream.handle), "launch a graph");
    };
    if (fallible > 0) {
      if (stream.is_captured())
        fail("cuda: a function with run-time indices waits for their check, so it cannot be captured");
      driver().check(driver().fill(fault, 0, sizeof(Fault), stream.handle), "clear memory");
      send(0);
      expect_no_fault(stream, fault);
    }
    send(1);
  }

 private:
  static constexpr std::size_t most_graphs = 8;

  struct Graphs {
    std::vector<Address> slots;
    Owned<CUgraphExec_st> parts[2]{};
  };

  [[nodiscard]] std::span<const Command> commands_of(std::size_t part) const {
    return part == 0 ? std::span(commands).first(fallible) : std::span(commands).subspan(fallible);
  }

  std::shared_ptr<const Graphs> graphs_for(const Stream& stream, const std::vector<Address>& slots) const {
    if (commands.size() < 2 || stream.is_captured()) return nullptr;
    for (const std::shared_ptr<const Graphs>& known : graphs_)
      if (known->slots == slots) return known;
    if (std::ranges::count(seen_, slots) == 0) {
      if (seen_.size() < most_graphs) seen_.emplace_back();
      std::ranges::rotate(seen_, seen_.end() - 1);
      seen_.front() = slots;
      return nullptr;
    }
    const auto made = std::make_shared<Graphs>(Graphs{slots});
    for (const std::size_t part : {0U, 1U})
      if (commands_of(part).size() > 1)
        made->parts[part] = stream.context.capture([&](CUstream_st* to) { enqueue(commands_of(part), slots, to); });
    if (graphs_.size() == most_graphs) graphs_.pop_back();
    return graphs_.emplace_front(made);
  }

  static void enqueue(std::span<const Command> list, const std::vector<Address>& slots, CUstream_st* stream) {
    static thread_local std::vector<Address> values;
    const Driver& cuda = driver();
    for (const Command& command : list) {
      values.clear();
      for (const Word& word : command.words)
        values.push_back(static_cast<Address>(word.amount.value()) +
                         (word.slot == none ? 0 : slots[static_cast<std::size_t>(word.slot)]));
      const auto count = static_cast<std::size_t>(command.count);
      switch (command.kind) {
        case Command::launch: launch(command, values, stream); break;
        case Command::copy: cuda.check(cuda.copy(values[0], values[1], count, stream), "copy on the device"); break;
        case Command::clear: cuda.check(cuda.fill(values[0], 0, count, stream), "clear memory"); break;
        case Command::call: command.library->run(values.data(), stream); break;
      }
    }
  }

  static void launch(const Command& command, std::vector<Address>& arguments, CUstream_st* stream) {
    std::size_t bytes = arguments.size() * sizeof(Address);
    void* extra[]{pointer(Driver::argument_buffer), arguments.data(), pointer(Driver::argument_bytes), &bytes, nullptr};
    driver().check(driver().launch(command.function, static_cast<unsigned>(command.count), 1, 1,
                                   static_cast<unsigned>(command.kernel->threads), 1, 1, 0, stream, nullptr, extra),
                   "launch a kernel");
  }

  static void expect_no_fault(const Stream& stream, Address address) {
    Fault fault;
    stream.download(&fault, address, sizeof fault);
    stream.wait();
    if (fault.cause == Fault::index_of_element) refuse_gathered_index(fault.index, fault.extent);
    if (fault.cause == Fault::id_of_segment) prim::SegmentExtremum::refuse(fault.index);
  }

  mutable std::mutex mutex_;
  mutable std::deque<std::shared_ptr<const Graphs>> graphs_;  // the newest first
  mutable std::vector<std::vector<Address>> seen_;            // likewise
};

}  // namespace weft::detail::gpu

// Runs a grid on one host thread, with a fibre for each thread of a block.
#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <cstddef>
#include <utility>

#include "stand_in.hpp"

namespace stand_in {
namespace {

constexpr unsigned most_threads = 1024, warp_size = 32;
constexpr std::size_t stack_bytes = std::size_t{1} << 20U;

/// Unlike `swapcontext`, the compiler's own jumps make no system call.
struct Resumption {
  void* words[5];
};
[[noreturn, gnu::noinline]] void jump(Resumption& to) { __builtin_longjmp(to.words, 1); }
[[gnu::noinline]] void pass(Resumption& from, Resumption& to) {
  if (__builtin_setjmp(from.words) == 0) jump(to);
}

/// What a meeting gathers is kept for two rounds, since one thread may reach the next before another has left this.
struct Meeting {
  unsigned waiting = 0, round = 0;
  unsigned words[2][warp_size]{};
};

struct Block {
  const Kernel* kernel = nullptr;
  const unsigned long long* arguments = nullptr;
  Thread thread{};
  Resumption home{}, fibres[most_threads]{};
  bool is_done[most_threads]{};
  Meeting all, warps[most_threads / warp_size];
  unsigned long progress = 0;
  unsigned started = 0;
} block;

void meet(Meeting& meeting, unsigned count) {
  const unsigned round = meeting.round;
  ++block.progress;
  if (++meeting.waiting == count) meeting.waiting = 0, ++meeting.round;
  do pass(block.fibres[block.thread.index.x], block.home);  // Even the last to come waits its turn.
  while (meeting.round == round);
  ++block.progress;
}

bool barrier(bool flag) {
  unsigned& any = block.all.words[block.all.round % 2][0];
  any = (block.all.waiting > 0 && any != 0) || flag ? 1 : 0;
  meet(block.all, block.thread.block_size.x);
  return any != 0;
}

unsigned shuffle(unsigned word, int lane) {
  require(lane >= 0 && lane < int{warp_size}, "a shuffle names no lane");
  Meeting& warp = block.warps[block.thread.index.x / warp_size];
  unsigned* const words = warp.words[warp.round % 2];
  words[block.thread.index.x % warp_size] = word;
  meet(warp, warp_size);
  return words[lane];
}

[[noreturn]] void fibre() {
  for (const unsigned own = block.started;;) {
    pass(block.fibres[own], block.home);
    block.kernel->run(block.thread, block.arguments);
    block.is_done[own] = true;
    ++block.progress;
  }
}

[[gnu::noinline]] void start_fibre() {
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_size = stack_bytes;
  context.uc_stack.ss_sp = mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  makecontext(&context, fibre, 0);
  if (__builtin_setjmp(block.home.words) == 0) setcontext(&context);
}

}  // namespace

void run_grid(const Kernel& kernel, unsigned blocks, unsigned threads, const unsigned long long* arguments) {
  static const bool backwards = setting("WEFT_STAND_IN_BACKWARDS") != nullptr;
  const auto in_order = [](unsigned i, unsigned count) { return backwards ? count - 1 - i : i; };
  for (; block.started < threads; ++block.started) start_fibre();
  block.kernel = &kernel;
  block.arguments = arguments;
  for (unsigned number = 0; number < blocks; ++number) {
    block.thread = {{0}, {in_order(number, blocks)}, {threads}, {blocks}, barrier, shuffle};
    std::fill_n(block.is_done, threads, false);
    // A warp goes as far as it can before the next one starts, so only a barrier keeps two warps in step.
    for (bool is_running = true; is_running;) {
      const unsigned long before = block.progress;
      for (unsigned warp = 0; warp < threads; warp += warp_size) {
        for (unsigned long seen = block.progress - 1; std::exchange(seen, block.progress) != block.progress;) {
          for (unsigned i = warp; i < warp + warp_size; ++i) {
            const unsigned own = block.thread.index.x = in_order(i, threads);
            if (!block.is_done[own]) pass(block.home, block.fibres[own]);
          }
        }
      }
      is_running = std::count(block.is_done, block.is_done + threads, false) > 0;
      require(!is_running || block.progress != before, "some threads wait at a barrier that others never reach");
    }
  }
}

}  // namespace stand_in

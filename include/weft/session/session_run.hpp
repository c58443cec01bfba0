// One run of a session: checks the feeds, follows the plan, and then keeps the assignments.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "weft/session/session_plan.hpp"

namespace weft::detail {

class SessionRun {
 public:
  /// `fetched` has room for the fetches, and holds no feed.
  SessionRun(const SessionPlan& plan, const RunContext& context, std::span<AnyTensor> fetched)
      : plan_(plan), context_(context), fetched_(fetched) {
    scratch_->feeds.clear();
    if (scratch_->temporaries.size() < plan.temporaries) scratch_->temporaries.resize(plan.temporaries);
  }

  /// Takes the value of the next feed.
  void feed(const AnyTensor& value) {
    const SessionPlan::Expected& expected = plan_.feeds[scratch_->feeds.size()];
    const ArrayRef& given = scratch_->feeds.emplace_back(ref_to(value));
    if (given.dtype != expected.dtype)
      fail("run: '" + expected.name + "' is " + name_of(expected.dtype) + ", but is fed " + name_of(given.dtype));
    if (!compatible(given.dims, expected.dims))
      fail("run: '" + expected.name + "' has shape " + shape_text(expected.dims, true) + ", but is fed shape " +
           shape_text(given.dims));
  }

  void run(SessionState& state) {
    if (plan_.variables.empty()) return run_stages();
    if (!plan_.assigns) {
      const auto lock = state.lock.to_read(context_);
      return run_stages();
    }
    const auto lock = state.lock.to_assign(context_);
    run_stages();
    for (const SessionPlan::UsedVariable& variable : plan_.variables) {
      if (!variable.is_assigned) continue;
      SessionState::Cell& cell = *variable.cell;
      if (state.device != nullptr) {
        std::swap(cell.on_device, cell.next_on_device);
      } else {
        std::swap(cell.value ? *cell.value : cell.value.emplace(), cell.next);
      }
    }
  }

 private:
  struct Scratch {
    std::vector<ArrayRef> feeds, arguments;
    std::vector<AnyTensor> temporaries;

    [[nodiscard]] Index tensor_bytes() const {
      Index total = 0;
      for (const AnyTensor& x : temporaries) total += AnyTensorAccess::bytes(x);
      return total;
    }
  };

  void run_stages() {
    for (const SessionPlan::Stage& stage : plan_.stages) {
      if (stage.plan == nullptr) {
        stage.call ? call(stage) : run_on_device(stage);
        continue;
      }
      stage.plan->run([&](std::size_t number) { return read(stage.arguments[number]); },
                      [&](std::size_t number) -> AnyTensor& { return destination(stage.results[number]); }, context_);
    }
    for (const auto& [place, number] : plan_.passed_on) copy_to(fetched_[number], read(place));
    context_.expect_time_left();
  }

  void run_on_device(const SessionPlan::Stage& stage) {
    std::vector<DeviceArgument> arguments;
    for (const Place& place : stage.arguments) {
      if (place.area != Place::variable) {
        arguments.push_back({read(place)});
        continue;
      }
      const SessionPlan::UsedVariable& variable = plan_.variables[place.index];
      if (variable.cell->on_device.memory == nullptr) refuse_unset(variable);
      arguments.push_back(DeviceArgument::of(variable.cell->on_device));
    }
    std::vector<DeviceResult> results;
    std::vector<DeviceArray> unfetched(plan_.temporaries);
    for (const Place& place : stage.results) {
      const auto fetch = [&](DType dtype, const Dims& dims) {
        return AnyTensorAccess::reset(destination(place), dtype, dims);
      };
      results.push_back(place.area == Place::fetch ? DeviceResult{.on_host = fetch}
                        : place.area == Place::temporary
                            ? DeviceResult{&unfetched[place.index]}
                            : DeviceResult{&plan_.variables[place.index].cell->next_on_device});
    }
    stage.on_device->run(arguments, results, context_);
  }

  void call(const SessionPlan::Stage& stage) {
    context_.expect_time_left();
    scratch_->arguments.clear();
    for (const Place& place : stage.arguments) scratch_->arguments.push_back(read(place));
    const std::span results = std::span(scratch_->temporaries).subspan(stage.results[0].index, stage.results.size());
    const auto work = [&] {
      try {
        stage.call(scratch_->arguments, results, context_);
      } catch (const DeadlineExceeded&) {
        throw;
      } catch (const Error& error) {
        fail(while_computing(stage.name, error.what()));
      }
    };
    context_.timed(work, [&] {
      KernelRecord record{.name = stage.name};
      for (const AnyTensor& result : results) {
        record.output_bytes += AnyTensorAccess::bytes(result);
        record.output_shapes.emplace_back(result.shape().begin(), result.shape().end());
      }
      return record;
    });
  }

  [[noreturn]] static void refuse_unset(const SessionPlan::UsedVariable& variable) {
    throw CodedError(StatusCode::failed_precondition,
                     "run: the variable '" + variable.name + "' is read, but has no value yet");
  }

  [[nodiscard]] ArrayRef read(const Place& place) const {
    if (place.area == Place::feed) return scratch_->feeds[place.index];
    if (place.area == Place::temporary) return ref_to(scratch_->temporaries[place.index]);
    const SessionPlan::UsedVariable& variable = plan_.variables[place.index];
    const std::optional<AnyTensor>& value = variable.cell->value;
    if (!value) refuse_unset(variable);
    return ref_to(*value);
  }

  [[nodiscard]] AnyTensor& destination(const Place& place) const {
    if (place.area == Place::fetch) return fetched_[place.index];
    return place.area == Place::temporary ? scratch_->temporaries[place.index]
                                          : plan_.variables[place.index].cell->next;
  }

  const SessionPlan& plan_;
  const RunContext& context_;
  std::span<AnyTensor> fetched_;
  ThreadLoan<Scratch> scratch_;
};

}  // namespace weft::detail

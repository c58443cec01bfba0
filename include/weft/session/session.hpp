// `Session`: runs parts of a scope's graph, and holds the values of its variables.
#pragma once

#include <algorithm>
#include <concepts>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <utility>
#include <vector>

#include "weft/graph/text.hpp"
#include "weft/interpreter/builtin_ops.hpp"
#include "weft/interpreter/plan_cache.hpp"
#include "weft/interpreter/run_metadata.hpp"
#include "weft/session/options.hpp"
#include "weft/session/ranks.hpp"
#include "weft/session/scope.hpp"
#include "weft/session/session_run.hpp"

namespace weft {

/// Any number of threads may call one session. Each failure is a `Status`, and leaves the session and its variables as
/// they were. It sees nodes that are added to the scope later.
class Session {
 public:
  // These are templates so that only a file that makes a session builds the code of the ops.

  template <class Arch = detail::simd::Native>
  explicit Session(const Scope& scope, SessionOptions options = {})
      : scope_(detail::ScopeAccess::graph(scope)),
        options_(std::move(options)),
        registry_(detail::builtin_ops<Arch>().with(options_.ops)),
        state_(options_.device.detail_accelerator.get()),
        cache_(options_.cached_plans) {}

  template <std::convertible_to<std::string> Text, class Arch = detail::simd::Native>
  Session(const Scope& scope, const Text& target) : Session(scope, SessionOptions{.target = target}) {}

  ~Session() { release_scratch(); }  // NOLINT(*-special-member-functions): its mutexes leave it none

  /// Whether its options are valid. If not, every call returns this.
  [[nodiscard]] Status status() const {
    return detail::status_of([&] { expect_valid(); });
  }

  /// Computes the fetches, and no more than they need. On success it replaces `*outputs`, which may be null.
  Status run(const std::vector<Output>& fetches, std::vector<AnyTensor>* outputs) { return run({}, fetches, outputs); }
  Status run(const std::vector<Feed>& feeds, const std::vector<Output>& fetches, std::vector<AnyTensor>* outputs) {
    return run(feeds, fetches, {}, outputs);
  }
  /// Also makes the assignments of the `targets`, in the order in which the scope recorded them.
  Status run(const std::vector<Feed>& feeds, const std::vector<Output>& fetches, const std::vector<Operation>& targets,
             std::vector<AnyTensor>* outputs) {
    return run({}, feeds, fetches, targets, outputs, nullptr);
  }
  /// `metadata` may be null.
  Status run(const RunOptions& options, const std::vector<Feed>& feeds, const std::vector<Output>& fetches,
             const std::vector<Operation>& targets, std::vector<AnyTensor>* outputs, RunMetadata* metadata) {
    return run_on(options_.pool.detail_team.get(), options, feeds, fetches, targets, outputs, metadata);
  }
  /// Uses `pool` in place of the session's.
  template <Pool P>
  Status run(const RunOptions& options, const std::vector<Feed>& feeds, const std::vector<Output>& fetches,
             const std::vector<Operation>& targets, std::vector<AnyTensor>* outputs, RunMetadata* metadata, P& pool) {
    const detail::PoolTeam<P> team(pool);
    return run_on(&team, options, feeds, fetches, targets, outputs, metadata);
  }

  /// Plans a run ahead, for `run_callable`. As in TensorFlow, a missing feed shows only when it is run.
  Status make_callable(const CallableOptions& options, CallableHandle* handle) {
    return detail::status_of([&] {
      expect_valid();
      if (handle == nullptr) detail::fail("make_callable: the pointer for the handle is null");
      detail::RequestBuilder request(*scope_, "make_callable");
      for (const Output& feed : options.feeds) request.feed(feed);
      for (const Output& fetch : options.fetches) request.fetch(fetch);
      for (const std::string& target : options.targets) request.target(target);
      auto callable =
          std::make_shared<Callable>(std::move(request).finish(), options.run_options, options_.cached_plans);
      try {
        if (callable->request.open_feeds.empty()) callable->plan = make_session_plan("run_callable", callable->request);
      } catch (const detail::MissingFeed&) {
        callable->missing_feed = std::current_exception();
      }

      const std::unique_lock lock(callables_mutex_);
      callables_.emplace(next_handle_, std::move(callable));
      *handle = next_handle_++;
    });
  }

  /// Writes into the tensors in `*outputs`, so once they have their sizes it allocates nothing. After a failure, their
  /// elements are unspecified.
  Status run_callable(CallableHandle handle, const std::vector<AnyTensor>& inputs, std::vector<AnyTensor>* outputs,
                      RunMetadata* metadata = nullptr) {
    return run_callable_on(options_.pool.detail_team.get(), handle, inputs, outputs, metadata);
  }
  /// Uses `pool` in place of the session's.
  template <Pool P>
  Status run_callable(CallableHandle handle, const std::vector<AnyTensor>& inputs, std::vector<AnyTensor>* outputs,
                      RunMetadata* metadata, P& pool) {
    const detail::PoolTeam<P> team(pool);
    return run_callable_on(&team, handle, inputs, outputs, metadata);
  }

  /// Runs that have begun finish. Releasing a handle again does nothing.
  Status release_callable(CallableHandle handle) {
    return detail::status_of([&] {
      const std::unique_lock lock(callables_mutex_);
      if (handle <= 0 || handle >= next_handle_) refuse_handle("release_callable", handle);
      callables_.erase(handle);
    });
  }

 private:
  struct Callable {
    detail::Request request;
    RunOptions options;
    detail::PlanCache<std::vector<int>, detail::SessionPlan> by_forms;  // if the rank of a feed is not known
    std::shared_ptr<const detail::SessionPlan> plan;                    // otherwise
    std::exception_ptr missing_feed;                                    // or in place of that

    Callable(detail::Request wanted, const RunOptions& how, std::size_t plans)
        : request(std::move(wanted)), options(how), by_forms(std::max<std::size_t>(plans, 1)) {}
  };

  void expect_valid() const {
    if (!options_.target.empty())
      throw detail::CodedError(StatusCode::not_found,
                               "Session: there is no target '" + options_.target + "'. The empty one is this process");
  }

  [[noreturn]] void refuse_handle(const char* operation, CallableHandle handle) const {
    detail::fail(operation + (": the handle " + std::to_string(handle)) +
                 (handle > 0 && handle < next_handle_ ? " was released" : " is unknown"));
  }

  template <class = void>
  std::shared_ptr<const detail::SessionPlan> make_session_plan(const char* operation, const detail::Request& request);

  std::shared_ptr<const detail::SessionPlan> plan_for(Callable& callable, const std::vector<AnyTensor>& inputs) {
    if (callable.plan) return callable.plan;
    thread_local std::vector<int> forms;  // so that a warm call allocates nothing
    forms.clear();
    for (const std::size_t feed : callable.request.open_feeds) forms.push_back(detail::form_of(inputs[feed]));
    return callable.by_forms.find_or_make(forms, [&] {
      detail::Request request = callable.request;
      request.forms = forms;
      return make_session_plan("run_callable", request);
    });
  }

  template <class = void>
  Status run_on(const detail::Team* team, const RunOptions& options, const std::vector<Feed>& feeds,
                const std::vector<Output>& fetches, const std::vector<Operation>& targets,
                std::vector<AnyTensor>* outputs, RunMetadata* metadata);

  template <class = void>
  Status run_callable_on(const detail::Team* team, CallableHandle handle, const std::vector<AnyTensor>& inputs,
                         std::vector<AnyTensor>* outputs, RunMetadata* metadata);

  std::shared_ptr<Callable> find_callable(CallableHandle handle) {
    expect_valid();
    const std::shared_lock lock(callables_mutex_);
    const auto found = callables_.find(handle);
    if (found == callables_.end()) refuse_handle("run_callable", handle);
    return found->second;
  }

  /// Resets the metadata, and starts the clock.
  detail::RunContext begin(const detail::SessionPlan& plan, const detail::Team* team, const RunOptions& options,
                           RunMetadata* metadata) const {
    detail::RunContext context{.team = team};
    if (metadata != nullptr) {
      *metadata = {};
      if (options.trace) context.records = &metadata->kernels;
      for (const detail::SessionPlan::Stage& stage : plan.stages)
        if (options.output_graphs && stage.call == nullptr)
          metadata->graphs.push_back(
              detail::graph_text((stage.plan ? stage.plan->plan() : stage.on_device->plan()).graph));
    }
    context.start_clock(options.timeout.count() != 0 ? options.timeout : options_.timeout);
    return context;
  }

  std::shared_ptr<detail::ScopeGraph> scope_;
  SessionOptions options_;
  detail::Registry registry_;
  detail::SessionState state_;
  detail::PlanCache<detail::Request, detail::SessionPlan> cache_;  // A scope only grows, so no entry goes stale.
  std::shared_mutex callables_mutex_;
  std::map<CallableHandle, std::shared_ptr<Callable>> callables_;
  CallableHandle next_handle_ = 1;
};

template <class>
std::shared_ptr<const detail::SessionPlan> Session::make_session_plan(const char* operation,
                                                                      const detail::Request& request) {
  const auto plan = std::make_shared<detail::SessionPlan>();
  if (scope_->open_ranks.empty()) {
    detail::SessionPlanner(operation, *scope_, state_, registry_, request, *plan).run();
  } else {
    detail::RankedScope copy(operation, *scope_, request);
    detail::SessionPlanner(operation, copy.ranked, state_, registry_, copy.request, *plan).run();
  }
  return plan;
}

template <class>
Status Session::run_on(const detail::Team* team, const RunOptions& options, const std::vector<Feed>& feeds,
                       const std::vector<Output>& fetches, const std::vector<Operation>& targets,
                       std::vector<AnyTensor>* outputs, RunMetadata* metadata) {
  for (const Feed& feed : feeds)
    if (!feed.detail_status.ok()) return feed.detail_status;
  return detail::status_of([&] {
    expect_valid();
    detail::RequestBuilder builder(*scope_, "run");
    for (const Feed& feed : feeds) builder.feed(feed.detail_node_fed, feed.detail_values.size());
    for (const Output& fetch : fetches) builder.fetch(fetch);
    for (const Operation& target : targets) builder.target(target);
    detail::Request request = std::move(builder).finish();
    std::vector<const AnyTensor*> values;
    for (const Feed& feed : feeds)
      for (const AnyTensor& value : feed.detail_values) values.push_back(&value);
    for (const std::size_t feed : request.open_feeds) request.forms.push_back(detail::form_of(*values[feed]));
    const auto plan = cache_.find_or_make(request, [&] { return make_session_plan("run", request); });
    const detail::RunContext context = begin(*plan, team, options, metadata);
    std::vector<AnyTensor> fetched(plan->fetches);
    detail::SessionRun run(*plan, context, fetched);
    for (const AnyTensor* value : values) run.feed(*value);
    run.run(state_);
    if (outputs != nullptr) *outputs = std::move(fetched);
  });
}

template <class>
Status Session::run_callable_on(const detail::Team* team, CallableHandle handle, const std::vector<AnyTensor>& inputs,
                                std::vector<AnyTensor>* outputs, RunMetadata* metadata) {
  return detail::status_of([&] {
    const std::shared_ptr<Callable> callable = find_callable(handle);
    if (callable->missing_feed) std::rethrow_exception(callable->missing_feed);
    if (const std::size_t feeds = callable->request.feeds.size(); inputs.size() != feeds)
      detail::fail("run_callable: it has " + std::to_string(feeds) + " feeds, but " + std::to_string(inputs.size()) +
                   (inputs.size() == 1 ? " input was given" : " inputs were given"));
    const auto plan = plan_for(*callable, inputs);
    const detail::RunContext context = begin(*plan, team, callable->options, metadata);
    if (outputs == nullptr && plan->fetches > 0)
      detail::fail("run_callable: it has fetches, but the pointer for the outputs is null");
    std::vector<AnyTensor> apart;
    std::vector<AnyTensor>& fetched = outputs == nullptr || outputs == &inputs ? apart : *outputs;
    fetched.resize(plan->fetches);
    detail::SessionRun run(*plan, context, fetched);
    for (const AnyTensor& value : inputs) run.feed(value);
    run.run(state_);
    if (outputs == &inputs) *outputs = std::move(apart);
  });
}

#ifdef WEFT_DETAIL_EXTERN_SESSION
WEFT_DETAIL_EXTERN_SESSION template std::shared_ptr<const detail::SessionPlan> Session::make_session_plan(
    const char* operation, const detail::Request& request);
WEFT_DETAIL_EXTERN_SESSION template Status Session::run_on(const detail::Team* team, const RunOptions& options,
                                                           const std::vector<Feed>& feeds,
                                                           const std::vector<Output>& fetches,
                                                           const std::vector<Operation>& targets,
                                                           std::vector<AnyTensor>* outputs, RunMetadata* metadata);
WEFT_DETAIL_EXTERN_SESSION template Status Session::run_callable_on(const detail::Team* team, CallableHandle handle,
                                                                    const std::vector<AnyTensor>& inputs,
                                                                    std::vector<AnyTensor>* outputs,
                                                                    RunMetadata* metadata);
#endif

}  // namespace weft

// Scopes of many shapes and of any size, to see how the work of planning grows.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "weft/session.hpp"

namespace weft::test {

class LargeScope {
 public:
  using Vector = Symbol<float, dyn>;
  using Step = Vector (*)(LargeScope& scope, Vector y, int number);

  enum class Form {
    chain,     // each step takes the result of the one before
    gradient,  // of that chain
    fan,       // each step takes the placeholder, and is fetched
    loop,      // the chain is the body of one loop
  };

  /// Builds a scope of `count` steps, and plans it.
  static Status plan(Step step, Form form, int count) {
    LargeScope scope;
    const auto chain = [&](Vector y) {
      for (int number = 0; number < count; ++number) y = step(scope, y, number);
      return y;
    };
    std::vector<Output>& fetches = scope.options_.fetches;
    if (form == Form::chain) fetches.emplace_back(chain(scope.x_));
    if (form == Form::gradient) fetches.emplace_back(grad([&](Vector y) { return sum(chain(y)); })(scope.x_));
    if (form == Form::loop) fetches.emplace_back(for_range(3, scope.x_, [&](auto, Vector y) { return chain(y); }));
    for (int number = 0; form == Form::fan && number < count; ++number)
      fetches.emplace_back(step(scope, scope.x_, number));
    CallableHandle handle = 0;
    return Session(scope.root_).make_callable(scope.options_, &handle);
  }

  struct Kind {
    const char* name;
    Step step;
    bool fits_a_loop = true;
  };

  static std::vector<Kind> kinds() {
    return {
        {"ops", [](LargeScope&, Vector y, int number) { return where(y > number, sqrt(y), y); }},
        {"reductions", [](LargeScope&, Vector y, int number) { return y - sum(y + number); }},
        {"constants", [](LargeScope& scope, Vector y, int) -> Vector { return y * scope.root_.constant(2.0F); }, false},
        {"concats", [](LargeScope& scope, Vector y, int number) { return concat<0>(y, scope.x_ + number); }, false},
        {"slices",
         [](LargeScope&, Vector y, int number) { return y + sum(slice(y, range(0, cast<Index>(sum(y + number))))); }},
        {"scatters", [](LargeScope&, Vector y, int number) { return scatter_add(y, cast<Index>(y + number), y); }},
        {"loops",
         [](LargeScope&, Vector y, int number) {
           const auto body = [&](auto, auto s) { return std::pair{s.first * s.second, s.second + y}; };
           return for_range(3, std::pair{y + number, zeros_like(y)}, body).first;
         }},
        {"branches", [](LargeScope&, Vector y,
                        int number) { return cond(sum(y) > number, [&] { return y * 2; }, [&] { return y - 1; }); }},
        {"calls",
         [](LargeScope& scope, Vector y, int number) {
           static constexpr auto negate = compile([](auto x) { return -x; });
           return scope.root_.call(negate, y + number);
         }},
        {"feeds",
         [](LargeScope& scope, Vector y, int) {
           const Vector other = scope.root_.placeholder<float, dyn>();
           scope.options_.feeds.emplace_back(other);
           return y * other;
         },
         false},
        {"variables",
         [](LargeScope& scope, Vector y, int) {
           const auto total = scope.root_.variable(0.0F);
           scope.options_.targets.push_back(scope.root_.name_of(total.assign_add(sum(y))));
           return y + total;
         },
         false},
    };
  }

 private:
  Scope root_;
  Vector x_ = root_.placeholder<float, dyn>();
  CallableOptions options_{.feeds = {x_}};
};

}  // namespace weft::test

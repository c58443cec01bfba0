// Calls one generated function on each of its cases, in every way, and compares it with the reference evaluator.
//
// usage: differential SEED < CASES
//
// `cases_text` in function.py writes the cases. This prints how often each thing was tried, or the first fault.
// Each call is announced on the standard error, so the last one there is the one that failed.
#include <cstddef>
#include <iostream>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "system/differential/expectation.hpp"
#include "system/differential/memory.hpp"
#include "system/differential/subject.hpp"
#include "weft/threads.hpp"

namespace weft::differential {
namespace {

using detail::fail;
using Tally = std::map<std::string, int>;

/// The values that an argument of indices may hold. Other arguments have no such limits.
struct IndexRange {
  bool applies = false;
  Index low = 0, end = 0;
};

/// Small whole numbers, whose sums are exact in any order. Some cases have many ties, and some only negative numbers,
/// which a lane of padding would beat.
PlainArray random_values(DType dtype, const Dims& dims, const IndexRange& range, Dice& dice) {
  const Index reach = dice.among({2, 4, 9, 9, 100});
  const Index low = range.applies ? range.low : dtype == DType::boolean ? 0 : -reach;
  const Index high = range.applies ? std::max(low, range.end - 1) : low == 0 ? 1 : dice.one_in(8) ? -1 : reach;
  PlainArray values = PlainArray::filled(dtype, dims, 0);
  for (detail::Bits& element : values.elements) element = number_as(dtype, dice.between(low, high));
  if (is_floating(dtype) && !values.elements.empty() && dice.one_in(16))
    values.elements[static_cast<std::size_t>(dice.between(0, std::ssize(values.elements) - 1))] =
        detail::to_bits(std::numeric_limits<double>::quiet_NaN());
  return values;
}

class Case {
 public:
  /// Reads the shapes, and chooses the values, the layouts and the overlaps.
  Case(const Subject& subject, std::istream& input, int seed, int number, Tally& tally)
      : subject_(subject), number_(number), dice_({seed, number}), tally_(tally) {
    input >> may_stop_midway_;
    for (const TensorType& type : subject.arguments) {
      Placement placement = place(type, input, true);
      IndexRange& range = ranges_.emplace_back();
      input >> range.applies >> range.low >> range.end;
      has_index_into_nothing_ = has_index_into_nothing_ || (range.applies && range.end == 0 && placement.end > 0);
      placement.block = before_.size();
      make_room(placement);
      write(before_, placement, random_values(type.dtype, placement.dims, range, dice_));
      arguments_.push_back(placement);
    }
    for (const TensorType& type : subject.destinations) {
      Placement placement = place(type, input, false);
      placement.block = before_.size();
      if (dice_.one_in(2)) overlap_an_argument(placement, type);
      make_room(placement);
      outputs_.push_back(placement);
    }
    for (std::size_t k = 0; k < arguments_.size(); ++k)
      if (subject.arguments[k].is_variable) outputs_.push_back(arguments_[k]);
    if (!input) fail("the case is cut short");
  }

  void check() {
    std::vector<PlainArray> arguments;
    for (const Placement& argument : arguments_) arguments.push_back(read(before_, argument));
    Expectation expectation(*subject_.graph, std::move(arguments));
    const Outcome plain = call("A plain call", {});
    // A bad index whose elements nothing uses may fail or not.
    if (!expectation.error().empty() || (has_index_into_nothing_ && !plain.error.empty())) {
      const bool is_of_an_index = expectation.error().find("is out of range for an axis") != std::string::npos;
      if (plain.error.empty() && !is_of_an_index) fail("it passes, but the reference says: " + expectation.error());
      if (!plain.error.empty()) expect_unharmed(plain);
      ++tally_["refused"];
      return;
    }
    const Match match = expect_results(plain, expectation);
    ++tally_[match == Match::exact ? "exact" : match == Match::rounded ? "within rounding" : "undecided"];

    const AnyPool pool = random_pool();
    if (const Outcome shared = call("A call on a pool", {.pool = &pool}); shared != plain)
      fail(shared.error.empty() ? "it gives other bits than a plain call" : shared.error);
    tally_["shared among threads"] += int{was_shared_};
    if (subject_.takes_workspace) {
      expect_results(call("A call with a workspace", {.workspace = true}), expectation);
      ++tally_["with a workspace"];
    }
    if (plant_bad_index()) {
      const bool on_pool = dice_.one_in(2);
      const Outcome bad = call("A call with a bad index", {.pool = on_pool ? &pool : nullptr});
      if (bad.error.empty()) {
        expect_results(bad, expectation);  // Then nothing may depend on that index.
      } else {
        expect_unharmed(bad);
        ++tally_["failed on a bad index"];
      }
    }
  }

 private:
  struct Outcome {
    Contents contents;
    std::string error;

    bool operator==(const Outcome&) const = default;
  };

  Placement place(const TensorType& type, std::istream& input, bool may_repeat) {
    Dims dims;
    dims.rank = type.rank;
    for (int axis = 0; axis < type.rank; ++axis) input >> dims[axis];
    return type.is_strided ? Placement::strided(type.dtype, dims, may_repeat, dice_)
                           : Placement::dense(type.dtype, dims);
  }

  void make_room(const Placement& placement) {
    if (placement.block == before_.size()) before_.emplace_back();
    std::vector<std::byte>& block = before_[placement.block];
    const auto bytes = static_cast<std::size_t>(placement.end * bytes_of(placement.dtype));
    block.resize(std::max(block.size(), bytes), std::byte{1});
  }

  /// Puts a destination exactly on an argument, which makes the call one in place, or across it.
  void overlap_an_argument(Placement& destination, const TensorType& type) {
    const bool prefers_in_place = !dice_.one_in(3);
    for (std::size_t k = 0; k < arguments_.size(); ++k) {
      const Placement& argument = arguments_[k];
      const bool is_taken = std::ranges::count(outputs_, argument.block, &Placement::block) > 0;
      if (argument.dtype != type.dtype || subject_.arguments[k].is_variable || is_taken || dice_.one_in(4)) continue;
      const bool takes_layout =
          type.is_strided ? std::ranges::count(argument.strides, 0) == 0 : argument.strides == destination.strides;
      if (prefers_in_place && argument.dims == destination.dims && takes_layout) {
        destination = argument;
        ++tally_["in place"];
      } else {
        const Index shift = dice_.among({0, 1, 3, 17});
        destination.offset += shift;
        destination.end += shift;
        destination.block = argument.block;
        ++tally_["overlapping in part"];
      }
      return;
    }
  }

  /// Real threads, or one that takes the tasks backwards, which shows a dependence on their order every time.
  AnyPool random_pool() {
    static ThreadPool threads(3);
    const bool is_real = dice_.one_in(2);
    return {static_cast<int>(dice_.between(2, 7)), [this, is_real](Index count, const auto& task) {
              was_shared_ = true;
              if (is_real) threads.parallel_for(count, task);
              while (!is_real && count > 0) task(--count);
            }};
  }

  bool plant_bad_index() {
    for (std::size_t k = 0; k < arguments_.size(); ++k) {
      if (!ranges_[k].applies || arguments_[k].end == 0 || dice_.one_in(4)) continue;
      // Only the element itself is written, so that it also stands in a view that repeats it.
      Placement element = Placement::dense(arguments_[k].dtype, {});
      element.block = arguments_[k].block;
      element.offset = arguments_[k].offset;
      for (int axis = 0; axis < arguments_[k].dims.rank; ++axis) {
        const Index last = arguments_[k].dims[axis] - 1;
        element.offset += arguments_[k].strides[axis] * dice_.among({last, dice_.between(0, last)});
      }
      const Index bad = dice_.among({ranges_[k].end, ranges_[k].low - 1, 2'000'000'000});
      write(before_, element, PlainArray::filled(element.dtype, {}, number_as(element.dtype, bad)));
      return true;
    }
    return false;
  }

  /// This comes before the call, which may crash.
  void announce(const char* way) const {
    std::string text = "\n" + std::string(way) + ", on case " + std::to_string(number_) + ":\n";
    for (const Placement& argument : arguments_) text += "  argument " + argument.text() + "\n";
    for (const Placement& output : outputs_) text += "  output   " + output.text() + "\n";
    std::cerr << text;
  }

  Outcome call(const char* way, Means means) {
    announce(way);
    const Memory memory(before_, dice_);
    const auto arrays = [&](const std::vector<Placement>& placements) {
      std::vector<Array> all;
      for (const Placement& each : placements) all.push_back({memory.address(each), each.dims, each.strides});
      return all;
    };
    std::string error;
    try {
      subject_.call(arrays(arguments_).data(), arrays(outputs_).data(), means);
    } catch (const Error& refusal) {
      error = refusal.what();
    }
    Outcome outcome{memory.contents(), error};
    expect_no_stray_write(outcome.contents);
    return outcome;
  }

  void expect_no_stray_write(Contents after) const {
    for (const Placement& output : outputs_)
      output.for_each_offset([&](Index at) {
        std::copy_n(before_[output.block].begin() + at, bytes_of(output.dtype), after[output.block].begin() + at);
      });
    if (after != before_) fail("it writes outside its destinations");
  }

  Match expect_results(const Outcome& outcome, Expectation& expectation) const {
    if (!outcome.error.empty()) fail("the reference passes, but the call says: " + outcome.error);
    Match worst = Match::exact;
    for (std::size_t k = 0; k < outputs_.size(); ++k)
      worst = std::max(worst, expectation.compare(k, read(outcome.contents, outputs_[k])));
    return worst;
  }

  void expect_unharmed(const Outcome& failed) const {
    for (std::size_t k = 0; k < arguments_.size() && !may_stop_midway_; ++k)
      if (read(failed.contents, arguments_[k]).elements != read(before_, arguments_[k]).elements)
        fail("argument " + std::to_string(k) + " has changed, although the call says: " + failed.error);
  }

  const Subject& subject_;
  int number_;
  Dice dice_;
  Tally& tally_;
  bool may_stop_midway_ = false, has_index_into_nothing_ = false, was_shared_ = false;
  std::vector<IndexRange> ranges_;
  std::vector<Placement> arguments_, outputs_;  // the destinations, and then the variables
  Contents before_;
};

int check_all(int seed) {
  Tally tally;
  for (int number = 0; !(std::cin >> std::ws).eof(); ++number) {
    try {
      Case(subjects().at(seed), std::cin, seed, number, tally).check();
    } catch (const Error& fault) {
      std::cout << fault.what() << '\n';
      return 1;
    }
  }
  for (const auto& [what, count] : tally) std::cout << count << ' ' << what << '\n';
  return 0;
}

}  // namespace
}  // namespace weft::differential

int main(int count, char** words) {
  if (count == 2) return weft::differential::check_all(std::stoi(words[1]));
  std::cerr << "usage: differential SEED < CASES\n";
  return 2;
}

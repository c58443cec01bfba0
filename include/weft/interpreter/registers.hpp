// Gives each value of a program a register that is likely to be in L1, or the place where it is about to be stored.
#pragma once

#include <algorithm>
#include <map>

#include "weft/interpreter/program.hpp"

namespace weft::detail {

class RegisterAssigner {
 public:
  explicit RegisterAssigner(TileProgram& program)
      : program_(program),
        code_(program.instructions),
        places_(program.places),
        made_at_(places_.size(), none),
        last_use_(places_.size(), none) {}

  void run() && {
    for (int place = 0; place < places_.size(); ++place)
      if (places_[place].role == TilePlace::allocation) in_allocation_[places_[place].number].push(place);
    for (int position = 0; position < code_.size(); ++position) {
      for (const int operand : code_[position].operands)
        for (int value = operand; value != none; value = places_[value].source) note_use(value, position);
      if (const int result = code_[position].result; result != none && made_at_[result] == none)
        made_at_[result] = position;
    }
    for (int position = 0; position < code_.size(); ++position) {
      const int result = code_[position].result;
      if (code_[position].purpose == TileInstruction::to_store) aim(code_[position]);
      if (result != none && places_[result].role == TilePlace::dense && made_at_[result] == position) assign(position);
    }
  }

 private:
  /// A loop that began after the value was made reads it again on its next iteration.
  void note_use(int value, int position) {
    last_use_[value] = std::max(last_use_[value], position);
    for (int loop = code_[position].loop; made_at_[value] != none && loop > made_at_[value]; loop = code_[loop].loop)
      last_use_[value] = std::max(last_use_[value], code_[loop].end);
  }

  /// The maker of a stored value may write it there itself, once nothing else needs that memory.
  void aim(const TileInstruction& store) {
    const TilePlace& to = places_[store.result];
    const int made = places_[store.operands[0]].source;  // a total is made where it is reduced
    TilePlace& from = places_[made == none ? store.operands[0] : made];
    const int made_at = made == none ? made_at_[store.operands[0]] : none;
    if (from.role != TilePlace::dense || (made == none && code_[made_at].loop != store.loop) || from.source != none ||
        !std::ranges::equal(from.axes, to.axes))
      return;
    if (to.role == TilePlace::allocation)
      for (const int other : in_allocation_[to.number])
        if (other != store.result && (made_at_[other] != none || last_use_[other] > made_at)) return;
    from.destination = store.result;
  }

  /// Whether the result must last from one tile to the next, since the instruction may be skipped, or is part of a
  /// total.
  [[nodiscard]] bool lasts(const TileInstruction& maker) const {
    const int loops = maker.loop == none ? 0 : program_.tiling.axes[code_[maker.loop].item].around.size();
    return maker.varies_as == none || places_[maker.varies_as].axes.size() < loops;
  }

  /// The register that was read last is the likeliest to be in the cache. An op may write over its operand.
  void assign(int position) {
    const TileInstruction& maker = code_[position];
    TilePlace& own = places_[maker.result];
    const int free_before = position + (maker.code == TileCode::compute ? 1 : 0);
    int* holder = nullptr;
    for (int& value : holders_)
      if (last_use_[value] < free_before && bytes_of(places_[value].dtype) == bytes_of(own.dtype) &&
          std::ranges::equal(places_[value].axes, own.axes) &&
          (holder == nullptr || last_use_[value] > last_use_[*holder]))
        holder = &value;
    const bool is_new = holder == nullptr || lasts(maker);
    own.number = is_new ? program_.registers++ : places_[std::exchange(*holder, maker.result)].number;
    if (is_new && !lasts(maker)) holders_.push(maker.result);
  }

  TileProgram& program_;
  const Vector<TileInstruction>& code_;
  Vector<TilePlace>& places_;
  Vector<int> made_at_, last_use_;            // for each place
  std::map<int, Vector<int>> in_allocation_;  // the places in each
  Vector<int> holders_;                       // for each register that may be used again, the latest value in it
};

}  // namespace weft::detail

// Combines rows that go to the same place, in a fixed order. Atomics would round differently from run to run.
#pragma once

#include <string>
#include <utility>

#include "weft/cuda/launch/sort.hpp"

namespace weft::detail::gpu {

/// The sort has made a segment of the entries for each place. Partial results lie at its first entry and at the
/// multiples of `step`. Each launch takes 64 of those into one, and the last takes them into the result. A team of
/// threads takes some columns of one entry.
inline constexpr const char* segments_text =
    R"(($0* result, $0* rows, const $1* offsets, Entry<$2>* entries, i64 count, i64 width, i64 pieces, i64 step) {
  constexpr int lanes = $4;
  const Entry<$2>* const sorted = half_with(entries, count, count);
  SPREAD(thread, count * pieces * lanes) {
    const i64 team = thread / lanes, first = pieces == 1 ? team : team / pieces, within = first & (64 * step - 1);
    const Entry<$2> own = sorted[first];
    if (within != 0 && sorted[first - 1].key == own.key) continue;
    const i64 end = lesser(first - within + 64 * step, count), next = (first | (step - 1)) + 1;
    const bool is_last = 64 * step >= count;
    if (is_last ? offsets[own.position] < 0 : next >= end || sorted[next].key != own.key) continue;
    $0* const row = rows + own.position * width;
    $0* const to = is_last ? result + offsets[own.position] : row;
    for (i64 column = (team - first * pieces) * 4 * lanes + thread % lanes; column < width; column += pieces * 4 * lanes) {
      $0 totals[4] = {};
      const auto take = [&](const $0* from) {
        EACH(k, 4) if (column + k * lanes < width) totals[k] = $3(totals[k], from[column + k * lanes]);
      };
      EACH(k, 4) if (column + k * lanes < width) totals[k] = row[column + k * lanes];
      for (i64 at = next; at < end && sorted[at].key == own.key; at += step) take(rows + sorted[at].position * width);
      if (is_last) take(to);
      EACH(k, 4) if (column + k * lanes < width) to[column + k * lanes] = totals[k];
    }
  }
}
)";

/// Rows in scratch memory, and for each the offset in a result that it goes to, or -1 for none.
struct ListedRows {
  DType type, offset_type;
  Amount count, width;
  Word rows{}, offsets{};

  ListedRows(Launcher& launcher, DType element, DType offset, Amount row_count, Amount row_width)
      : type(element),
        offset_type(offset),
        count(std::move(row_count)),
        width(std::move(row_width)),
        rows(launcher.temporary(count * width * bytes_of(type))),
        offsets(launcher.temporary(count * bytes_of(offset_type))) {}

  /// Two rows must have one offset, or share no element.
  void combine_into(Launcher& launcher, const Word& result, const Helper& op) const {
    const Sorted sorted = sort(launcher, offsets, offset_type, {1, count}, count, false);
    launcher.indices_are_checked();
    const Index lanes = team_for(width);
    const Amount pieces = width.pieces(32 * lanes);
    const std::string text =
        fill(segments_text, {stored_name(type), type_name(offset_type), sorted.key, op.name, lanes});
    launcher.repeat(1, 64, most(count, 2), [&](const Amount& step) {
      launcher.spread("segments", text, count * pieces * lanes,
                      {result, rows, offsets, sorted.entries, count, width, pieces, step}, {sorting_helper(), op});
    });
  }
};

inline constexpr const char* list_segments_text =
    R"(($0* result, const $0* x, const i64* ids, $0* rows, i64* offsets, i64 segments, i64 count, i64 width, Fault* fault) {
  SPREAD(i, segments * width) result[i] = $1;
  SPREAD(i, count * width) rows[i] = x[i];
  SPREAD(i, count) {
    const bool is_valid = ids[i] >= 0 && ids[i] < segments;
    if (!is_valid) report(fault, 2, ids[i], segments);
    offsets[i] = is_valid ? ids[i] * width : -1;
  }
}
)";

/// The routine `segment_extremum`.
inline void launch_segment_extremum(Launcher& launcher, const Graph& graph, int id) {
  const Node& node = graph[id];
  const bool greatest = node.setting() != 0;
  const Amount segments = launcher.extent(node.shape[0]);
  const ListedRows listed(launcher, node.dtype, DType::i64, launcher.extent(graph[node.operands[1]].shape[0]),
                          launcher.count(node.shape, 1));
  const std::string identity = literal(node.dtype, greatest ? lowest(node.dtype) : highest(node.dtype));
  launcher.spread("list segments", fill(list_segments_text, {stored_name(node.dtype), identity}),
                  most(segments, listed.count) * most(listed.width, 1),
                  {launcher.buffer(id), launcher.buffer(node.operands[0]), launcher.buffer(node.operands[1]),
                   listed.rows, listed.offsets, segments, listed.count, listed.width, launcher.fault()});
  const std::string name = fill("$0_$1", {greatest ? "greater" : "lesser", type_name(node.dtype)});
  const std::string definition =
      fill(R"(DEVICE $1 $0($1 best, $1 next) {
  const $2 a = convert<$2>(best), b = convert<$2>(next);
  return b $3 a || b != b ? next : best;
}
)",
           {name, type_name(node.dtype), type_name(is_storage_only(node.dtype) ? DType::f32 : node.dtype),
            greatest ? ">" : "<"});
  listed.combine_into(launcher, launcher.buffer(id), {name, definition});
}

}  // namespace weft::detail::gpu

// ONNX's sequences and optional values, where the import can tell what they hold. Exporters use them for lists.
#pragma once

#include "weft/onnx/operators/shapes.hpp"

namespace weft::detail::onnx {

inline Value as_sequence(const Call& c, Values items) {
  if (std::ssize(items) > Elements::most) fail_at_limit("a sequence is over the limit of ", Elements::most);
  for (const Value item : items)
    if (item.id == none || c.builder.sequences.contains(item.id)) fail("a sequence must hold tensors");
  const Value handle = c.builder.uninitialized(DType::f32, {});
  c.builder.sequences[handle.id] = std::move(items);
  return handle;
}

inline Values items_of(const Call& c) {
  if (!c.builder.sequences.contains(c[0].id)) fail("its first input must be a sequence");
  return c.builder.sequences[c[0].id];
}

/// The position that an input names, or by default the last of the `places`.
inline Values::iterator place_in(const Call& c, Values& items, std::size_t input, Index places) {
  const auto position = c.has(input) ? wrapped(c.scalar(input), std::ssize(items)).known() : places - 1;
  if (!position) fail("a position that only a run knows is not supported");
  if (*position < 0 || *position >= places) fail("the position is out of range");
  return items.begin() + *position;
}

inline Value split_to_sequence(const Call& c) {
  const int axis = c.axis(0, c[0].rank());
  if (c.has(1) && c[1].rank() > 0) return as_sequence(c, split_into(c, axis, c.settings(1)));
  const Index step = c.has(1) ? c.scalar(1).known().value_or(0) : 1;
  const Index whole = extent(c[0], axis).known().value_or(none);
  if (step <= 0 || whole < 0) fail("a number of parts that only a run knows is not supported");
  Integers lengths;
  for (Index left = whole; left > 0 && std::ssize(lengths) <= Elements::most; left -= step)
    lengths.emplace_back(std::min(left, step));
  if (std::ssize(lengths) > Elements::most) fail_at_limit("a sequence is over the limit of ", Elements::most);
  Values parts = split_into(c, axis, lengths);
  for (Value& part : parts) part = c.has(1) || c.flag("keepdims", true) ? part : without_axes(part, 1 << axis);
  return as_sequence(c, parts);
}

inline void add_sequences(Operators& all) {
  const auto add = [&](const char* name, Value (*build)(const Call&)) {
    all[name] = {.build = build, .takes_sequences = true};
  };
  add("ConcatFromSequence", [](const Call& c) {
    const Values items = items_of(c);
    const int rank = items.empty() ? max_rank : items[0].rank() + (c.flag("new_axis") ? 1 : 0);
    return joined(items, axis_within(c.integer("axis"), rank), c.flag("new_axis"));
  });
  add("OptionalGetElement", [](const Call& c) { return c[0]; });
  add("OptionalHasElement", [](const Call& c) { return c.filled(DType::boolean, c.has(0) ? 1 : 0, {}); });
  add("SequenceAt", [](const Call& c) {
    Values items = items_of(c);
    return *place_in(c, items, 1, std::ssize(items));
  });
  add("SequenceConstruct", [](const Call& c) { return as_sequence(c, c.inputs); });
  add("SequenceEmpty", [](const Call& c) { return as_sequence(c, {}); });
  add("SequenceErase", [](const Call& c) {
    Values items = items_of(c);
    items.erase(place_in(c, items, 1, std::ssize(items)));
    return as_sequence(c, items);
  });
  add("SequenceInsert", [](const Call& c) {
    Values items = items_of(c);
    items.insert(place_in(c, items, 2, std::ssize(items) + 1), c[1]);
    return as_sequence(c, items);
  });
  add("SequenceLength", [](const Call& c) { return c.value(std::ssize(items_of(c))); });
  all["SplitToSequence"] = {split_to_sequence};
}

}  // namespace weft::detail::onnx

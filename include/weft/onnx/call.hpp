// What an operator is given: one node's inputs and attributes, with the checks that any file needs.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "weft/onnx/translation.hpp"

namespace weft::detail::onnx {

/// The axis counted from the front.
inline int axis_within(Index axis, int rank) {
  if (axis < -rank || axis >= rank)
    fail("axis " + std::to_string(axis) + " is out of range for rank " + std::to_string(rank));
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

inline Value reshaped(Value x, const Integers& shape) { return reshape(x, shape_of(*x.builder, shape)); }

inline Value part_of(Value x, int axis, Integer start, Integer length) {
  const Size first = start.in(*x.builder);
  return part_along(x, axis, first, length.in(*x.builder));
}

/// A vector as a tensor of this rank that runs along `axis`.
inline Value along(Value vector, int axis, int rank) {
  if (vector.rank() != 1) fail("it needs a vector, and was given rank " + std::to_string(vector.rank()));
  Extents shape;
  while (shape.rank < rank) shape.push_back(shape.rank == axis ? vector.shape()[0] : Sizes::one);
  return insert_axes(vector, ~(1 << axis), shape);
}

struct Call {
  Translation& builder;
  const char* name;  // of the operator
  Index opset;
  Values inputs;  // one that is left out is empty
  const std::vector<std::string>& outputs;
  std::vector<std::pair<std::string_view, const Attribute*>> attributes;
  /// Builds a graph that is an attribute, on these inputs.
  std::function<Values(const GraphProto&, const Values&)> build;

  [[nodiscard]] bool has(std::size_t input) const { return input < inputs.size() && inputs[input].id != none; }
  [[nodiscard]] bool wants(std::size_t output) const { return output < outputs.size() && !outputs[output].empty(); }

  Value operator[](std::size_t input) const {
    if (!has(input)) fail("input " + std::to_string(input) + " is missing");
    return inputs[input];
  }

  /// An input whose rank must lie within these limits.
  [[nodiscard]] Value ranked(std::size_t input, int least, int most = max_rank) const {
    const Value x = (*this)[input];
    if (x.rank() < least || x.rank() > most)
      fail("input " + std::to_string(input) + " cannot have rank " + std::to_string(x.rank()));
    return x;
  }

  /// The same for an input of floats, in the type that they are computed in.
  [[nodiscard]] Value floats(std::size_t input, int least = 0, int most = max_rank) const {
    const Value x = ranked(input, least, most);
    if (!is_floating(x.dtype())) fail("input " + std::to_string(input) + " cannot be " + name_of(x.dtype()));
    return widen(x);
  }

  /// The same for an input of integers, as int64.
  [[nodiscard]] Value indices(std::size_t input, int least = 0, int most = max_rank) const {
    const Value x = ranked(input, least, most);
    if (!is_integer(x.dtype())) fail("input " + std::to_string(input) + " cannot be " + name_of(x.dtype()));
    return cast(x, DType::i64);
  }

  /// An input of one element, with rank 0.
  [[nodiscard]] Value single(std::size_t input) const { return reshape((*this)[input], {}); }
  [[nodiscard]] Integer scalar(std::size_t input) const { return integers_in(single(input))[0]; }

  /// A list that is an input, or in older opsets an attribute. It is empty if there is neither.
  [[nodiscard]] Integers settings(std::size_t input, std::string_view attribute = {}) const {
    if (has(input)) return integers_in(inputs[input]);
    const std::vector<Index> given = list(attribute);
    if (std::ssize(given) > Elements::most) fail_at_limit("a list is over the limit of ", Elements::most);
    return {given.begin(), given.end()};
  }

  /// A result in the type of the first input.
  [[nodiscard]] Value rounded(Value result) const { return cast(result, (*this)[0].dtype()); }

  /// Null if there is none.
  [[nodiscard]] const Attribute* find(std::string_view attribute) const {
    for (const auto& [own, value] : attributes)
      if (own == attribute) return value;
    return nullptr;
  }

  [[nodiscard]] Index integer(std::string_view attribute, std::optional<Index> otherwise = {}) const {
    return one_of(&Attribute::integers, attribute, otherwise);
  }
  [[nodiscard]] bool flag(std::string_view attribute, bool otherwise = false) const {
    return integer(attribute, otherwise ? 1 : 0) != 0;
  }
  [[nodiscard]] Index positive(std::string_view attribute, std::optional<Index> otherwise = {}) const {
    const Index value = integer(attribute, otherwise);
    if (value <= 0 || value > INT32_MAX) fail("the attribute " + in_quotes(attribute) + " is out of range");
    return value;
  }
  [[nodiscard]] double number(std::string_view attribute, float otherwise) const {
    return one_of(&Attribute::numbers, attribute, std::optional(otherwise));
  }
  [[nodiscard]] std::vector<Index> list(std::string_view attribute) const {
    return find(attribute) == nullptr ? std::vector<Index>() : find(attribute)->integers;
  }
  [[nodiscard]] std::string text(std::string_view attribute, const std::optional<std::string>& otherwise = {}) const {
    return one_of(&Attribute::texts, attribute, otherwise);
  }

  /// One of a few words, by default the first.
  [[nodiscard]] std::string choice(std::string_view attribute, std::initializer_list<const char*> words) const {
    std::string word = text(attribute, *words.begin());
    if (std::ranges::count(words, word) == 0)
      fail(std::string(attribute) + "=" + in_quotes(word) + " is not supported");
    return word;
  }

  [[nodiscard]] int axis(Index otherwise, int rank) const { return axis_within(integer("axis", otherwise), rank); }

  [[nodiscard]] DType dtype(std::string_view attribute, DType otherwise) const {
    return integer(attribute, 0) == 0 ? otherwise : supported_dtype(integer(attribute));
  }

  [[nodiscard]] const GraphProto& graph(std::string_view attribute) const {
    if (find(attribute) == nullptr || find(attribute)->graph == nullptr) refuse_attribute(attribute);
    return *find(attribute)->graph;
  }

  /// Checked now if that is possible, and otherwise by each run. `problem` must be a literal.
  void require(Integer holds, const char* problem) const {
    if (holds.is(0) && builder.region == none) fail(problem);
    if (!holds.is(1)) builder.check({Sizes::one, Check::at_most, holds.in(builder), name, problem});
  }

  /// `x` with this extent, which it must have.
  [[nodiscard]] Value with_length(Value x, int axis, Integer length) const {
    const Extents wanted = with_extent(x.shape(), axis, length.in(builder));
    return expect_extent(x, axis, wanted[axis],
                         {.operation = name,
                          .problem = "an input has shape {} in place of {}",
                          .shown = {x.shape(), wanted},
                          .mistake = &bad_setting});
  }

  [[nodiscard]] Value with_shape(Value x, const Integers& shape) const {
    if (std::cmp_not_equal(x.rank(), shape.size())) fail("an input cannot have rank " + std::to_string(x.rank()));
    for (int axis = 0; const Integer length : shape) x = with_length(x, axis++, length);
    return x;
  }

  [[nodiscard]] Value value(Integer integer, DType type = DType::i64) const { return value_of(builder, integer, type); }

  /// 0, 1 and so on.
  [[nodiscard]] Value positions(Integer count) const { return builder.iota({count.in(builder)}, 0); }

  [[nodiscard]] Value filled(DType type, double number, const Integers& shape) const {
    return builder.constant(type, number_as(type, number), shape_of(builder, shape));
  }

 private:
  [[noreturn]] static void refuse_attribute(std::string_view attribute) {
    fail("the attribute " + in_quotes(attribute) + " is missing, or has the wrong type");
  }

  template <class T>
  [[nodiscard]] T one_of(std::vector<T> Attribute::* values, std::string_view attribute,
                         const std::optional<T>& otherwise) const {
    const Attribute* const found = find(attribute);
    if (found == nullptr && otherwise) return *otherwise;
    if (found == nullptr || (found->*values).size() != 1) refuse_attribute(attribute);
    return (found->*values)[0];
  }
};

/// An operator's outputs. Those that a node does not want may be left out.
struct Results : Values {
  Results(Value only) : Values{only} {}
  Results(Values all) : Values(std::move(all)) {}
  Results(std::initializer_list<Value> all) : Values(all) {}
};

struct Operator {
  std::function<Results(const Call&)> build;
  Index since = 1;  // the first opset in which it means what `build` does
  bool takes_sequences = false;
};

using Operators = std::map<std::string, Operator, std::less<>>;

}  // namespace weft::detail::onnx

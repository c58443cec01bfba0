// Expands an op's `hlo` field, a nested expression over HLO opcodes, into instructions.
//
//   $0 ... $3                    the operands
//   -0.5, inf, nan               constants of the first operand's type; also `lowest` and `highest`
//   opcode(a, ...)               an elementwise instruction, such as `add` or `select`
//   compare.LT(a, b)             also EQ, NE, LE, GT and GE; LT.TOTALORDER tells -0 from 0, and orders NaNs
//   convert.u32(a)               likewise `bitcast-convert.u32(a)`
//   $4 = a; b                    b, with a new value for an operand or for the next free number
//
// A routine may list `count` spellings, as in "a | b". `setting % count` picks one, and `setting / count` is the axis
// of the first three of these:
//
//   reverse(a)
//   reduce-window.add(a, 0)      the running fold by an opcode, from its identity
//   sort.LT(keys)                the int64 positions in stable order, cut to the result's extent
//   scatter.add(0, ids, rows)    in the result's shape, each row folded into the one that its id names
//   cholesky(a)                  the lower factors
//   triangular-solve.true(a, b)  the solutions for the lower triangles, or with `false` the upper
#pragma once

#include <charconv>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "weft/base/decimal.hpp"
#include "weft/graph/op.hpp"
#include "weft/print/hlo/arrays.hpp"

namespace weft::detail::hlo {

class Speller {
 public:
  Speller(Computation& out, const OpInfo& op, const Vector<Array>& operands, const Dims& dims)
      : out_(&out), op_(&op), variables_(operands), dtype_(operands[0].dtype), dims_(dims) {}

  Array run(Bits setting) {
    const std::string_view all = is_floating(dtype_) ? op_->hlo : op_->hlo_integer;
    if (all.empty()) refuse(std::string("HLO cannot express ") + op_->name + " of " + name_of(dtype_));
    Vector<std::string_view> choices;
    for (std::size_t begin = 0; begin <= all.size(); begin += choices[choices.size() - 1].size() + 1)
      choices.push(all.substr(begin, all.find('|', begin) - begin));
    rest_ = choices[static_cast<int>(setting % static_cast<Bits>(choices.size()))];
    axis_ = static_cast<int>(setting / static_cast<Bits>(choices.size()) % max_rank);
    while (rest_.find(';') != std::string_view::npos) assignment();
    const Array result = expression();
    require(rest_.empty());
    return spread(result, dims_);
  }

 private:
  void require(bool condition) const {
    if (!condition)
      refuse(std::string("the HLO spelling of ") + op_->name + " is malformed before '" + std::string(rest_) + "'");
  }

  /// Numbers have rank 0 until they meet an array.
  Array spread(const Array& x, const Dims& dims) { return x.dims.rank == 0 ? out_->broadcast(x, dims) : x; }

  void skip_spaces() {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
  }
  bool skip(char mark) {
    if (!rest_.starts_with(mark)) return false;
    rest_.remove_prefix(1);
    skip_spaces();
    return true;
  }

  std::string next_word() {
    skip_spaces();
    std::string word(rest_.substr(0, rest_.find_first_of("(),;= ")));
    rest_.remove_prefix(word.size());
    skip_spaces();
    return word;
  }

  /// The number of a variable, which must be below `limit`.
  [[nodiscard]] int variable(const std::string& word, int limit) const {
    require(word.size() == 2 && word[0] == '$' && word[1] >= '0' && word[1] - '0' < limit);
    return word[1] - '0';
  }

  void assignment() {
    const int number = variable(next_word(), variables_.size() + 1);
    require(skip('='));
    const Array value = expression();
    require(skip(';'));
    if (number == variables_.size()) variables_.push({});
    variables_[number] = value;
  }

  Array expression() {
    const std::string word = next_word();
    if (!skip('(')) return leaf(word);
    Vector<Array> arguments;
    arguments.push(expression());
    while (skip(',')) arguments.push(expression());
    require(skip(')'));
    const std::size_t dot = word.find('.');
    return apply(word.substr(0, dot), dot == std::string::npos ? "" : word.substr(dot + 1), arguments);
  }

  Array leaf(const std::string& word) {
    if (word.starts_with('$')) return variables_[variable(word, variables_.size())];
    if (word == "lowest" || word == "highest")
      return out_->constant(dtype_, word == "lowest" ? lowest(dtype_) : highest(dtype_));
    if (is_floating(dtype_)) {
      const std::optional<double> real = parse_decimal(word);
      require(real.has_value());
      return out_->constant(dtype_, narrow(dtype_, to_bits(real.value_or(0))));
    }
    const char* const end = word.data() + word.size();
    Index whole = 0;
    const auto [stop, error] = std::from_chars(word.data(), end, whole);
    require(error == std::errc{} && stop == end);
    return out_->constant(dtype_, narrow(dtype_, to_bits(whole)));
  }

  Array apply(const std::string& opcode, std::string suffix, Vector<Array>& arguments) {
    if (const std::size_t dot = suffix.find('.'); dot != std::string::npos) suffix.replace(dot, 1, ", type=");
    if (opcode == "reverse") return out_->reverse(arguments[0], 1 << axis_);
    if (opcode == "cholesky") return lower_factors(*out_, arguments[0]);
    if (opcode == "triangular-solve")
      return out_->add(dtype_, dims_, "triangular-solve", {arguments[0], arguments[1]},
                       ", left_side=true, lower=" + suffix + ", transpose_a=NO_TRANSPOSE");
    if (opcode == "sort") return sorted_positions(*out_, suffix, arguments[0], axis_, dims_);
    if (opcode == "reduce-window") {
      require(arguments.size() == 2);
      return running_fold(*out_, suffix, arguments[0], arguments[1], axis_);
    }
    if (opcode == "scatter") {
      require(arguments.size() == 3);
      return scatter_rows(*out_, suffix, spread(arguments[0], dims_), arguments[1], arguments[2]);
    }
    return apply_elementwise(opcode, suffix, arguments);
  }

  Array apply_elementwise(const std::string& opcode, const std::string& suffix, Vector<Array>& arguments) {
    Dims dims;
    for (const Array& argument : arguments)
      if (argument.dims.rank > 0) dims = argument.dims;
    for (Array& argument : arguments) argument = spread(argument, dims);
    // The last argument, unlike the mask of a `select`, has the result's type.
    DType dtype = arguments[arguments.size() - 1].dtype;
    if (opcode == "compare" || opcode == "is-finite") {
      dtype = DType::boolean;
    } else if (!suffix.empty()) {
      dtype = type_named(suffix);
    }
    const std::string attributes = opcode == "compare" ? ", direction=" + suffix : "";
    return {out_->instruction(array_type(dtype, dims), opcode, names(arguments), attributes), dtype, dims};
  }

  [[nodiscard]] DType type_named(const std::string& name) const {
    int type = static_cast<int>(DType::f64);
    while (type >= 0 && name != type_names[type]) --type;
    require(type >= 0);
    return static_cast<DType>(type);
  }

  Computation* out_;
  const OpInfo* op_;
  Vector<Array> variables_;
  DType dtype_;  // of numbers
  Dims dims_;    // of the result
  std::string_view rest_;
  int axis_ = 0;
};

inline Array spell(Computation& out, const OpInfo& op, const Vector<Array>& operands, const Dims& dims,
                   Bits setting = 0) {
  return Speller(out, op, operands, dims).run(setting);
}

/// ", to_apply=%name" for a new computation that applies `op` to two numbers, or without one, keeps the second.
inline std::string combiner(Module& module, const OpInfo* op, DType dtype) {
  Computation body(module);
  Vector<Array> pair;
  for (int number = 0; number < 2; ++number) pair.push(body.parameter(number, dtype, {}));
  return body.finish_to_apply(op != nullptr ? spell(body, *op, pair, {}) : pair[1]);
}

}  // namespace weft::detail::hlo

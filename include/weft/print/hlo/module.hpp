// Writes the syntax of XLA's HLO text: types, literals, instructions and computations.
#pragma once

#include <charconv>
#include <initializer_list>
#include <string>

#include "weft/graph/text.hpp"

namespace weft::detail::hlo {

[[noreturn, gnu::cold]] inline void refuse(const std::string& reason) { fail("get_compiler_ir: " + reason); }

/// The result of an instruction. Of a tuple, only the name means anything.
struct Array {
  std::string name;
  DType dtype = DType::boolean;
  Dims dims;
};

inline constexpr const char* type_names[]{"pred", "s8",  "s16", "s32",  "s64", "u8", "u16",
                                          "u32",  "u64", "f16", "bf16", "f32", "f64"};

inline Index count_of(const Dims& dims) { return checked_size("get_compiler_ir", dims, 1); }

/// "2,3"
inline std::string numbers(const Dims& dims) {
  std::string text;
  for (const Index number : dims) text.append(text.empty() ? "" : ",").append(std::to_string(number));
  return text;
}

/// ", name={2,3}"
inline std::string attribute(const char* name, const Dims& dims) {
  return std::string(", ") + name + "={" + numbers(dims) + "}";
}

/// The axes in a mask.
inline Dims axes_in(int mask) {
  Dims axes;
  for (int axis = 0; axis < max_rank; ++axis)
    if (has_axis(mask, axis)) axes.push_back(axis);
  return axes;
}

/// "f32[2,3]"
inline std::string array_type(DType dtype, const Dims& dims) {
  return std::string(type_names[static_cast<int>(dtype)]) + "[" + numbers(dims) + "]";
}

inline std::string tuple_type(const Vector<Array>& arrays) {
  std::string list;
  for (const Array& array : arrays) list_item(list, array_type(array.dtype, array.dims));
  return '(' + list + ')';
}

inline std::string names(const Vector<Array>& arrays) {
  std::string list;
  for (const Array& array : arrays) list_item(list, array.name);
  return list;
}

/// The shortest digits that read back as the same number, in any locale.
inline std::string literal(DType dtype, Bits bits) {
  if (!is_floating(dtype)) return bits_text(dtype, bits);
  char text[32];
  char* const limit = text + sizeof text;
  // XLA reads a run of digits as an int64, which the plain format would overflow.
  constexpr auto format = std::chars_format::general;
  return {text, dtype == DType::f64 ? std::to_chars(text, limit, from_bits<double>(bits), format).ptr
                                    : std::to_chars(text, limit, from_bits<float>(bits), format).ptr};
}

struct Module {
  std::string text;  // the finished computations, each before its callers
  int serial = 0;    // makes names unique
};

/// A list of instructions, none of which is written twice.
class Computation {
 public:
  explicit Computation(Module& module) : module_(&module) {}

  [[nodiscard]] Module& module() const { return *module_; }

  /// Appends "%opcode.7 = type opcode(operands)attributes", and returns its name.
  std::string instruction(const std::string& type, const std::string& opcode, const std::string& operands,
                          const std::string& attributes = "") {
    const std::string definition = type + ' ' + opcode + '(' + operands + ')' + attributes;
    for (const Written& written : written_)
      if (written.definition == definition) return written.name;
    std::string name = '%' + opcode + '.' + std::to_string(module_->serial++);
    lines_ += "  " + name + " = " + definition + '\n';
    written_.push({name, definition});
    return name;
  }

  Array add(DType dtype, const Dims& dims, const std::string& opcode, std::initializer_list<Array> operands,
            const std::string& attributes = "") {
    std::string list;
    for (const Array& operand : operands) list_item(list, operand.name);
    return {instruction(array_type(dtype, dims), opcode, list, attributes), dtype, dims};
  }

  Array parameter(int number, DType dtype, const Dims& dims) {
    return {instruction(array_type(dtype, dims), "parameter", std::to_string(number)), dtype, dims};
  }
  Array constant(DType dtype, Bits bits, const Dims& dims = {}) {
    return broadcast({instruction(array_type(dtype, {}), "constant", literal(dtype, bits)), dtype, {}}, dims);
  }
  Array integer(Index value, const Dims& dims = {}) { return constant(DType::i64, to_bits(value), dims); }
  Array iota(const Dims& dims, int axis) {
    return add(DType::i64, dims, "iota", {}, ", iota_dimension=" + std::to_string(axis));
  }

  Array binary(const std::string& opcode, const Array& a, const Array& b) {
    return add(a.dtype, a.dims, opcode, {a, b});
  }
  Array compare(const Array& a, const std::string& direction, const Array& b) {
    return add(DType::boolean, a.dims, "compare", {a, b}, ", direction=" + direction);
  }
  Array select(const Array& mask, const Array& yes, const Array& no) {
    return add(yes.dtype, yes.dims, "select", {mask, yes, no});
  }
  Array convert(const Array& x, DType dtype) { return x.dtype == dtype ? x : add(dtype, x.dims, "convert", {x}); }

  Array reshape(const Array& x, const Dims& dims) { return x.dims == dims ? x : add(x.dtype, dims, "reshape", {x}); }
  /// `x`'s axes become those in the mask `axes`.
  Array broadcast(const Array& x, const Dims& dims, int axes = 0) {
    return x.dims == dims ? x : add(x.dtype, dims, "broadcast", {x}, attribute("dimensions", axes_in(axes)));
  }
  Array reverse(const Array& x, int axes) {
    return axes == 0 ? x : add(x.dtype, x.dims, "reverse", {x}, attribute("dimensions", axes_in(axes)));
  }
  /// Axis `order[i]` of `x` becomes axis `i`.
  Array transpose(const Array& x, const Dims& order) {
    Dims dims;
    for (const Index axis : order) dims.push_back(x.dims[static_cast<int>(axis)]);
    if (order == axes_in(all_axes(order.rank))) return x;
    return add(x.dtype, dims, "transpose", {x}, attribute("dimensions", order));
  }

  std::string tuple(const Vector<Array>& arrays) { return instruction(tuple_type(arrays), "tuple", names(arrays)); }
  /// A tuple, or the array itself if there is just one.
  std::string bundle(const Vector<Array>& arrays) { return arrays.size() == 1 ? arrays[0].name : tuple(arrays); }
  Array element(const std::string& tuple, int position, DType dtype, const Dims& dims) {
    return add(dtype, dims, "get-tuple-element", {Array{tuple, dtype, dims}}, ", index=" + std::to_string(position));
  }

  /// Names the parameter of a computation that takes a tuple, whose type is known only once the body is written.
  const std::string& state() {
    if (state_.empty()) state_ = "%state." + std::to_string(module_->serial++);
    return state_;
  }
  void declare_state(const std::string& type) { lines_.insert(0, "  " + state() + " = " + type + " parameter(0)\n"); }

  /// Adds the computation to its module, and returns `heading`, which is or ends with its name.
  std::string finish(const std::string& heading, const std::string& root) {
    lines_.insert(lines_.find("  " + root + " = ") + 2, "ROOT ");
    module_->text += '\n' + heading + " {\n" + lines_ + "}\n";
    return heading;
  }
  /// Finishes a function on numbers, and returns the attribute by which an instruction applies it.
  std::string finish_to_apply(const Array& root) {
    return ", to_apply=" + finish("%combine." + std::to_string(module_->serial++), root.name);
  }

 private:
  struct Written {
    std::string name, definition;
  };

  Module* module_;
  std::string lines_, state_;
  Vector<Written> written_;  // A hash table would slow the build of every file that includes weft.
};

}  // namespace weft::detail::hlo

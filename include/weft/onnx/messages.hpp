// The parts of an ONNX file that say what it computes, as plain structs.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weft/dynamic/any_tensor.hpp"
#include "weft/io/errors.hpp"
#include "weft/io/file.hpp"

namespace weft::detail::onnx {

using io::in_quotes;
using io::within;

inline constexpr Index newest_opset = 29;
inline constexpr std::size_t largest_file = INT32_MAX;  // protobuf's own limit
inline constexpr std::size_t most_fields = 4'000'000;   // messages and strings in a file
inline constexpr int deepest_nesting = 16;              // of graphs and calls of functions
inline constexpr int most_nodes = 200'000;              // with each call of a function written out
inline constexpr int most_built_nodes = 1'000'000;      // of weft's own

/// The element type with one of ONNX's numbers, if it can be imported.
inline std::optional<DType> dtype_numbered(Index number) {
  using enum DType;
  static const std::map<Index, DType> types{{1, f32},  {2, u8},   {3, i8},      {4, u16},  {5, i16},
                                            {6, i32},  {7, i64},  {9, boolean}, {10, f16}, {11, f64},
                                            {12, u32}, {13, u64}, {16, bf16}};
  const auto found = types.find(number);
  return found == types.end() ? std::nullopt : std::optional(found->second);
}

inline DType supported_dtype(Index number) {
  static const std::map<Index, const char*> others{{0, "undefined"},   {8, "string"},        {14, "complex64"},
                                                   {15, "complex128"}, {17, "float8e4m3fn"}, {18, "float8e4m3fnuz"},
                                                   {19, "float8e5m2"}, {21, "uint4"},        {20, "float8e5m2fnuz"},
                                                   {22, "int4"},       {23, "float4e2m1"},   {25, "uint2"},
                                                   {24, "float8e8m0"}, {26, "int2"}};
  if (const auto type = dtype_numbered(number)) return *type;
  const auto found = others.find(number);
  fail("the element type " + (found == others.end() ? "number " + std::to_string(number) : found->second) +
       " is not supported");
}

/// A tensor whose elements stay in their file until they are needed, unless they are few.
struct StoredTensor {
  std::string name;
  Index type = 0;
  Dims dims;
  std::string bytes;
  std::shared_ptr<const io::InputFile> file;  // has the bytes instead
  std::size_t offset = 0;

  [[nodiscard]] DType dtype() const { return supported_dtype(type); }

  /// It takes the memory of `x`, if that is of the right size.
  [[nodiscard]] AnyTensor read(AnyTensor x = {}) const {
    auto* const to = static_cast<char*>(AnyTensorAccess::reset(x, dtype(), dims));
    const auto count = static_cast<std::size_t>(AnyTensorAccess::bytes(x));
    if (file != nullptr)
      file->read(offset, to, count);
    else
      bytes.copy(to, count);
    if (x.holds<bool>()) std::transform(to, to + count, to, [](char byte) { return static_cast<char>(byte != 0); });
    return x;
  }
};

struct GraphProto;

/// A single number or text is a list of one.
struct Attribute {
  std::string name;
  std::string reference;  // the attribute of the enclosing function that it stands for
  std::vector<Index> integers;
  std::vector<float> numbers;
  std::vector<std::string> texts;
  std::shared_ptr<const StoredTensor> tensor;
  std::shared_ptr<const GraphProto> graph;
};

struct NodeProto {
  std::string name, domain, type, overload;
  std::vector<std::string> inputs, outputs;  // an empty name is one that is left out
  std::vector<Attribute> attributes;
};

struct Dimension {
  Index extent = dyn;
  std::string name;
};

struct ValueInfo {
  std::string name;
  const char* kind = "value without a type";  // empty for a tensor
  Index type = 0;
  std::optional<std::vector<Dimension>> shape;
};

struct GraphProto {
  std::vector<NodeProto> nodes;
  std::vector<StoredTensor> initializers;
  std::vector<ValueInfo> inputs, outputs;
};

/// The version of each domain. ONNX's own is "".
using Opsets = std::map<std::string, Index, std::less<>>;

struct FunctionProto {
  GraphProto body;
  std::vector<Attribute> defaults;
  Opsets opsets;
};

struct ModelProto {
  GraphProto graph;
  Opsets opsets;
  std::map<std::tuple<std::string, std::string, std::string>, FunctionProto> functions;  // domain, name, overload

  /// Null unless the node calls one of the file's functions.
  [[nodiscard]] const FunctionProto* function_of(const NodeProto& node) const {
    if (functions.empty()) return nullptr;
    const auto found = functions.find({node.domain, node.type, node.overload});
    return found == functions.end() ? nullptr : &found->second;
  }
};

}  // namespace weft::detail::onnx

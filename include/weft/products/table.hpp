// The table of kernels, by the form of a product.
#pragma once

#include <cstddef>
#include <cstdint>

#include "weft/products/call.hpp"
#include "weft/products/coded_product.hpp"
#include "weft/products/depthwise.hpp"
#include "weft/products/product.hpp"
#include "weft/products/window_product.hpp"
#include "weft/products/words/product.hpp"

namespace weft::detail::simd {

/// The kernels of product.hpp, for an engine that learns the form at run time.
template <class T, class Arch>
struct PlainProduct {
  static Product<T> of(const ProductCall& call) {
    return {matrix_of<T>(call.left), matrix_of<T>(call.right), call.rows, call.columns, call.depth, call.skips};
  }
  static void rows(const ProductCode& /*code*/, const ProductCall& call, Index first_row, Index row_count,
                   std::byte* out, std::byte* scratch, bool is_panel) {
    if (is_panel)
      multiply_panel<T, Arch>(of(call), first_row, row_count, reinterpret_cast<T*>(out), scratch);
    else
      multiply_rows<T, Arch>(of(call), first_row, row_count, reinterpret_cast<T*>(out), scratch);
  }
  static void columns(const ProductCode& /*code*/, const ProductCall& call, Index task, Index tasks, std::byte* out,
                      std::byte* scratch) {
    multiply_columns<T, Arch>(of(call), task, tasks, reinterpret_cast<T*>(out), scratch);
  }
  static Index scratch_bytes(const ProductCall& call) {
    return product_scratch_bytes<T, Arch>(call.rows, call.columns, call.depth);
  }
  static bool fits(const ProductCall& /*call*/) { return true; }
};

template <class Kernels>
constexpr ProductCode code_of(const void* left = nullptr, const void* right = nullptr) {
  ProductCode code{&Kernels::rows, nullptr, &Kernels::scratch_bytes, &Kernels::fits, {left, right}};
  if constexpr (requires { &Kernels::columns; }) code.columns = &Kernels::columns;
  return code;
}

template <ProductForm::Operand Form, class T, class Arch>
constexpr const void* decoder_of() {
  if constexpr (Form.layout == OperandLayout::matrix)
    return nullptr;
  else if constexpr (Form.layout == OperandLayout::nibbles)
    return &decoder<Nibbles, T, Arch>;
  else
    return &decoder<TypeOf<Form.type>, T, Arch>;
}

/// Whether the instruction set has a faster way than widening to multiply the operands of such a form.
template <class Arch>
constexpr bool multiplies_bfloat16(const ProductForm& form) {
  return raw::bfloat16_dot_register == register_bytes<Arch> && form.left.layout == OperandLayout::blocks &&
         form.left.type == DType::bf16 && form.right.type == DType::bf16 && !form.has_scales();
}

template <class Arch>
using Bfloat16Kernels = Bfloat16Product<Bfloat16Step<Arch>, CodedProduct<float, Arch>, Arch>;

/// For a form that the C++ compiler knows, and that is not plain. It builds no other kernels.
template <ProductForm Form, class Arch>
constexpr ProductCode make_product_code() {
  using T = TypeOf<Form.type>;
  if constexpr (Form.multiplies_bytes())
    return code_of<ByteProduct<Arch, Form.left.type == DType::i8, Form.right.type == DType::i8>>();
  else if constexpr (multiplies_bfloat16<Arch>(Form))
    return code_of<Bfloat16Kernels<Arch>>(&decoder<bfloat16, T, Arch>, &decoder<bfloat16, T, Arch>);
  else if constexpr (Form.left.layout == OperandLayout::depthwise)
    return code_of<DepthwiseProduct<T, Arch>>();
  else if constexpr (Form.has_windows())
    return code_of<WindowProduct<T, Arch, Form.right.layout != OperandLayout::matrix>>(
        nullptr, decoder_of<Form.right, T, Arch>());
  else
    return code_of<CodedProduct<T, Arch>>(decoder_of<Form.left, T, Arch>(), decoder_of<Form.right, T, Arch>());
}

template <ProductForm Form, class Arch>
inline constexpr ProductCode product_code = make_product_code<Form, Arch>();

template <class T, class Arch>
ProductCode product_code_with(const ProductForm& form, const void* left, const void* right) {
  if (form.is_plain()) return code_of<PlainProduct<T, Arch>>();
  if (!form.has_windows()) return code_of<CodedProduct<T, Arch>>(left, right);
  if (form.left.layout == OperandLayout::depthwise) return code_of<DepthwiseProduct<T, Arch>>();
  return form.right.layout == OperandLayout::matrix ? code_of<WindowProduct<T, Arch, false>>()
                                                    : code_of<WindowProduct<T, Arch, true>>(nullptr, right);
}

/// For any form that the planner makes.
template <class Arch>
ProductCode product_code_for(const ProductForm& form) {
  if (form.multiplies_bytes()) return code_of<ByteProduct<Arch, false, true>>();
  if (form.type == DType::f64) {
    const void* const strips = &decoder<double, double, Arch>;
    return product_code_with<double, Arch>(form, strips, strips);
  }
  const auto reader = [](const ProductForm::Operand& operand) -> const void* {
    if (operand.layout == OperandLayout::nibbles) return &decoder<Nibbles, float, Arch>;
    switch (operand.type) {
      case DType::i8: return &decoder<std::int8_t, float, Arch>;
      case DType::f16: return &decoder<half, float, Arch>;
      case DType::bf16: return &decoder<bfloat16, float, Arch>;
      default: return &decoder<float, float, Arch>;
    }
  };
  if constexpr (raw::bfloat16_dot_register == register_bytes<Arch>)
    if (multiplies_bfloat16<Arch>(form)) return code_of<Bfloat16Kernels<Arch>>(reader(form.left), reader(form.right));
  return product_code_with<float, Arch>(form, reader(form.left), reader(form.right));
}

}  // namespace weft::detail::simd

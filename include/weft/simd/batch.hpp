// The register types: xsimd's batches, for the instruction set that this file is compiled for.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <xsimd/xsimd.hpp>

#include "weft/base/config.hpp"

namespace weft::detail::simd {

/// The widest instruction set that the compiler flags allow.
using Native = xsimd::default_arch;

template <class T, class Arch>
using Batch = xsimd::batch<T, Arch>;

/// What comparing two batches gives.
template <class T, class Arch>
using Mask = xsimd::batch_bool<T, Arch>;

/// An instruction set whose batches write each operation as source text, for a GPU. Its static members stand in
/// wherever the others need intrinsics or the compiler's vectors.
template <class Arch>
inline constexpr bool prints = false;

template <class Arch>
inline constexpr int register_bytes = static_cast<int>(sizeof(Batch<float, Arch>));

template <std::size_t Bytes>
using Unsigned = std::conditional_t<
    Bytes == 1, std::uint8_t,
    std::conditional_t<Bytes == 2, std::uint16_t, std::conditional_t<Bytes == 4, std::uint32_t, std::uint64_t>>>;

template <std::size_t Bytes>
using Signed = std::make_signed_t<Unsigned<Bytes>>;

}  // namespace weft::detail::simd

// Any bytes are either an ONNX model or an error, and a model runs within its own memory.
#include <vector>

#include "reader.hpp"
#include "weft/onnx/load.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace weft::detail;
  return weft::test::read_or_refuse(data, size, [&](const auto& path) {
    constexpr weft::Index limit = 1 << 20;
    const Registry& ops = builtin_ops<simd::Native>();
    io::LoadedModel model(onnx::import_signature(path, ops, true), ops,
                          {.timeout = std::chrono::milliseconds(100), .largest_buffer = limit});
    Outline given = model.signatures[0].arguments;
    std::vector<weft::AnyTensor> inputs(given.children.size());
    for (auto input = inputs.begin(); Outline & x : given.children) {
      for (int axis = 0; axis < x.dims.rank; ++axis)
        if (x.dims[axis] == weft::dyn) x.dims[axis] = static_cast<weft::Index>(size % 4);
      const weft::Index bytes = byte_count("input", x.dtype, x.dims);
      if (bytes > limit) return;
      // Each element is 0 or has its lowest bit set, which suits bools, indices and extents.
      auto* const elements = static_cast<char*>(AnyTensorAccess::reset(*input++, x.dtype, x.dims));
      for (weft::Index i = 0; i < bytes; ++i) elements[i] = static_cast<char>(i % bytes_of(x.dtype) == 0 && i % 3 != 2);
      x.data = elements;
    }
    model.run(model.signatures[0], given.leaves());
  });
}

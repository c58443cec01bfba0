// Each elementwise op and each cast gives the same bits on the device as on the CPU.
#include <bit>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "support/test.hpp"
#include "system/gpu/beside_cpu.hpp"

namespace weft::detail::gpu {
namespace {

TEST_CASE("every op has the CPU's bits", "[shapes]") {
  constexpr Index count = 2000;
  for (int number = 0; number <= static_cast<int>(DType::f64) && simd::has_fma<simd::Native>; ++number) {
    const auto type = static_cast<DType>(number);
    if (!is_in_shard(static_cast<std::uint32_t>(number))) continue;
    std::mt19937 random(7);
    Builder builder;
    Arrays arguments;
    Node node{.kind = Kind::elementwise};
    for (int& operand : node.operands) {
      const Value x = builder.parameter(type, {count});
      operand = x.id;
      node.shape = x.shape();
      // A third of them are any bits at all.
      for (Bits& bits : arguments.emplace_back(noise(type, {count}, random)).elements) {
        const Bits any = Bits{random()} << 32U | random();
        const double real =
            type == DType::f64 ? from_bits<double>(any) : std::bit_cast<float>(static_cast<std::uint32_t>(any));
        if (random() % 3 == 0 && type != DType::boolean)
          bits = is_floating(type) ? number_as(type, real) : narrow(type, any);
      }
    }
    std::vector<std::string> names;
    for (const OpCode* code : builtin_ops<simd::Native>().ops.detail_codes) {
      const OpInfo& op = *code->info;
      if (code->fits != nullptr || !op.accepts(type) || is_storage_only(type)) continue;
      Node own = with_op(node, op);
      own.dtype = op.returns_bool ? DType::boolean : type;
      std::fill(own.operands + op.arity, std::end(own.operands), none);
      builder.output(builder.add(own));
      names.emplace_back(op.name);
    }
    for (int to = 0; to <= static_cast<int>(DType::f64); ++to) {
      builder.output(cast(Value{&builder, node.operands[0]}, static_cast<DType>(to)));
      names.push_back(std::string("cast to ") + name_of(static_cast<DType>(to)));
    }
    const Arrays got = run_on_device(GpuProgram(builder.graph, test_ops()), arguments);
    const Arrays wanted = run_on_host(builder.graph, arguments);
    for (std::size_t i = 0; i < names.size(); ++i) {
      INFO(names[i] << " of " << name_of(type));
      // Very large angles go to the C library, which CUDA's need not equal.
      const bool calls_library = names[i] == "sin" || names[i] == "cos" || names[i] == "tan";
      CHECK(difference({got[i]}, {wanted[i]}, !calls_library ? 0 : type == DType::f32 ? 3e-7 : 5e-16) == "");
    }
  }
}

}  // namespace
}  // namespace weft::detail::gpu

// HuggingFaceTB/SmolLM2-135M-Instruct: a Llama of 30 layers, with its weights in a width of the user's choice.
#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <vector>
#include <weft/io.hpp>
#include <weft/threads.hpp>

namespace smollm {

using weft::bfloat16, weft::dyn, weft::Index, weft::Tensor;

inline constexpr Index width = 576, heads = 9, key_heads = 3, depth = 64, layer_count = 30, longest = 2048;
inline constexpr Index end_of_turn = 2;
using Tokens = Tensor<Index, dyn>;
using States = Tensor<float, dyn, width>;

/// A PyTorch matrix of shape (outputs, inputs), ready for `matmul(x, w)` in this many bits.
template <int Bits>
inline constexpr auto prepare = weft::compile([](auto w) {
  if constexpr (Bits <= 8)
    return weft::quantize<Bits>(transpose(w));
  else
    return weft::pack(weft::cast<std::conditional_t<Bits == 16, bfloat16, float>>(transpose(w)));
});

template <class Gains, class Matrices, class Caches>
struct Layer {
  Gains gains;
  Matrices matrices;
  Caches caches;
  WEFT_EXTENSION_TYPE(Layer, "smollm.Layer", gains, matrices, caches);
};

/// Takes any number of tokens through a layer, and adds them to its cache at position `start`.
inline constexpr auto advance = weft::compile([](auto layer, auto x, auto start) {
  const auto& [qkv, out, gate, up, down] = layer.matrices;
  const auto count = weft::extent<0>(x);
  const auto positions = start + weft::arange(count);
  const auto all =
      weft::reshape<dyn, heads + 2 * key_heads, depth>(matmul(rms_norm(x, layer.gains[0], 1e-5), qkv), count);
  const auto q = rotary(slice(all, weft::whole, weft::upto<heads>()), positions, 1e5);
  const auto k = rotary(slice(all, weft::whole, weft::range<heads, heads + key_heads>()), positions, 1e5);
  const auto v = slice(all, weft::whole, weft::from<heads + key_heads>());

  const auto remember = [&](auto cache, auto fresh) {
    using Stored = typename decltype(cache)::value_type;
    cache.assign(update_slice(cache, weft::cast<Stored>(fresh), weft::range(start, start + count)));
    return slice(cache, weft::range(0, start + count));
  };
  const auto keys = remember(layer.caches[0], k);
  const auto values = remember(layer.caches[1], v);
  const auto attended = weft::reshape<dyn, width>(weft::attention<{.causal = true}>(q, keys, values), count);
  const auto mixed = x + matmul(attended, out);
  const auto h = rms_norm(mixed, layer.gains[1], 1e-5);
  return mixed + matmul(silu(matmul(h, gate)) * matmul(h, up), down);
});

// One matrix serves as the table of embeddings and as the last projection.
inline constexpr auto embed =
    weft::compile([](auto table, auto ids) { return weft::cast<float>(transpose(weft::gather<1>(table, ids))); });
inline constexpr auto logits = [](auto table, auto gain, auto x) { return matmul(rms_norm(x, gain, 1e-5), table); };
inline constexpr auto likeliest = weft::compile(
    [](auto table, auto gain, auto x) { return argmax(logits(table, gain, slice(x, weft::from<-1>()))); });

template <int Bits>
struct Model {
  using Stored = Tensor<bfloat16, dyn, dyn>;
  using Gain = Tensor<float, width>;
  using Matrix = decltype(prepare<Bits>(Stored()));
  using Cache = weft::Variable<std::conditional_t<Bits <= 8, weft::half, float>, longest, key_heads, depth>;

  Matrix table;
  Gain gain;
  std::vector<Layer<std::array<Gain, 2>, std::array<Matrix, 5>, std::array<Cache, 2>>> layers;
  Index length = 0;  // the tokens in the cache

  /// From a folder that holds its `model.safetensors`.
  explicit Model(const std::filesystem::path& folder) {
    const weft::Safetensors file = weft::load_safetensors(folder / "model.safetensors");
    std::string prefix = "model.";
    const auto matrix = [&](const char* name) { return file.at(prefix + name + ".weight").as<bfloat16, dyn, dyn>(); };
    const auto vector = [&](const char* name) -> Gain {
      return weft::cast<float>(file.at(prefix + name + ".weight").as<bfloat16, width>());
    };
    const auto ready = [&](const char* name) { return prepare<Bits>(matrix(name)); };
    table = ready("embed_tokens");
    gain = vector("norm");
    for (Index number = 0; number < layer_count; ++number) {
      prefix = "model.layers." + std::to_string(number) + '.';
      const Stored qkv = concat(matrix("self_attn.q_proj"), matrix("self_attn.k_proj"), matrix("self_attn.v_proj"));
      layers.push_back({{vector("input_layernorm"), vector("post_attention_layernorm")},
                        {prepare<Bits>(qkv), ready("self_attn.o_proj"), ready("mlp.gate_proj"), ready("mlp.up_proj"),
                         ready("mlp.down_proj")},
                        {Cache(), Cache()}});
    }
  }

  /// The last layer's state for each of some more tokens: a whole prompt, or the one that was just generated.
  States read(const Tokens& ids, weft::ThreadPool& pool) {
    if (length + ids.size() > longest) throw weft::Error("the model holds at most 2048 tokens");
    States x = embed(table, ids);
    for (auto& layer : layers) advance.on(pool).into(x, layer, x, length);
    length += ids.size();
    return x;
  }

  Index next(const Tokens& ids, weft::ThreadPool& pool) {
    return likeliest.on(pool)(table, gain, read(ids, pool)).item();
  }
};

/// Calls `f` with the model in the width that is named.
void with_model(const std::filesystem::path& folder, const std::string& name, const auto& f) {
  if (name == "float") return f(Model<32>(folder));
  if (name == "bfloat16") return f(Model<16>(folder));
  if (name == "8") return f(Model<8>(folder));
  if (name == "4") return f(Model<4>(folder));
  throw weft::Error("the width must be float, bfloat16, 8 or 4, not " + name);
}

}  // namespace smollm

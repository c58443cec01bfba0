// sentence-transformers/all-MiniLM-L6-v2: a BERT of six blocks, whose mean over the tokens is a sentence's embedding.
#pragma once

#include <array>
#include <filesystem>
#include <tuple>
#include <type_traits>
#include <utility>
#include <weft/io.hpp>
#include <weft/nn.hpp>

namespace minilm {

namespace nn = weft::nn;
using weft::dyn, weft::Index, weft::Tensor;

inline constexpr Index vocabulary = 30522, longest = 512, width = 384, heads = 12, inner = 1536, depth = 6;
inline constexpr Index padding = 0;  // the id that fills up a short sentence

template <class Words, class Positions, class Segments, class Norm>
struct Embeddings {
  Words words;
  Positions positions;
  Segments segments;
  Norm norm;

  constexpr auto operator()(auto ids) const {
    const auto first_segment = slice(segments.embeddings, weft::at<0>());
    return norm(words(ids) + first_segment + positions(weft::arange(weft::extent<1>(ids))));
  }
  WEFT_EXTENSION_TYPE(Embeddings, "minilm.Embeddings", words, positions, segments, norm);
};

template <class Attention, class AttentionNorm, class Widen, class Narrow, class OutputNorm>
struct Block {
  Attention attention;
  AttentionNorm attention_norm;
  Widen widen;
  Narrow narrow;
  OutputNorm output_norm;

  constexpr auto operator()(auto x, auto ids) const {
    const auto mixed = attention_norm(x + attention(x, x, weft::expand_dims<1>(ids != padding)));
    return output_norm(mixed + narrow(widen(mixed)));
  }
  WEFT_EXTENSION_TYPE(Block, "minilm.Block", attention, attention_norm, widen, narrow, output_norm);
};

template <class Input, class Blocks>
struct Bert {
  Input input;
  Blocks blocks;
  WEFT_EXTENSION_TYPE(Bert, "minilm.Bert", input, blocks);
};

/// The same block with its kernels in the order in which the products read them.
auto packed(const auto& block) {
  const auto pack = [](const auto& dense) { return nn::Dense{weft::pack(dense.kernel), dense.bias, dense.activation}; };
  const auto& [query, key, value, output, head_count] = block.attention;
  return Block{nn::MultiHeadAttention{pack(query), pack(key), pack(value), pack(output), head_count},
               block.attention_norm, pack(block.widen), pack(block.narrow), block.output_norm};
}

/// The model from a folder that holds its `model.safetensors`.
inline auto load(const std::filesystem::path& folder) {
  const auto key = weft::rng::key(0);
  const auto norm = nn::layer_norm<width, 1e-12>();
  const Block block{nn::multi_head_attention<width, heads>(key), norm, nn::dense<width, inner>(key, weft::op::Gelu{}),
                    nn::dense<inner, width>(key), norm};
  Bert bert{Embeddings{nn::embedding<vocabulary, width>(key), nn::embedding<longest, width>(key),
                       nn::embedding<2, width>(key), norm},
            std::array<std::remove_const_t<decltype(block)>, depth>{}};
  weft::load_weights(folder, bert,
                     {.rename = {{".embeddings", ".weight"},
                                 {"kernel", "weight"},
                                 {"gamma", "weight"},
                                 {"beta", "bias"},
                                 {"input.words", "embeddings.word_embeddings"},
                                 {"input.positions", "embeddings.position_embeddings"},
                                 {"input.segments", "embeddings.token_type_embeddings"},
                                 {"input.norm", "embeddings.LayerNorm"},
                                 {"blocks", "encoder.layer"},
                                 {"attention.", "attention.self."},
                                 {"self.output", "output.dense"},
                                 {"attention_norm", "attention.output.LayerNorm"},
                                 {"widen", "intermediate.dense"},
                                 {"narrow", "output.dense"},
                                 {"output_norm", "output.LayerNorm"}},
                      .transposed = {"kernel"},
                      .unused = {"pooler", "position_ids"}});
  const auto pack_all = [](const auto&... blocks) { return std::array{minilm::packed(blocks)...}; };
  return Bert{std::move(bert.input), std::apply(pack_all, bert.blocks)};
}

inline constexpr auto apply = weft::compile([](auto layer, auto... x) { return layer(x...); });

inline constexpr auto pool = weft::compile([](auto x, auto ids) {
  const auto total = weft::sum<1>(where(weft::expand_dims<2>(ids != padding), x, 0));
  return total / maximum(weft::norm<1>(total, weft::keepdims), 1e-12);
});

/// A unit vector for each row of token ids. The blocks have one type, so they share one compiled function.
Tensor<float, dyn, width> embed(const auto& bert, const Tensor<Index, dyn, dyn>& ids) {
  Tensor<float, dyn, dyn, width> x = minilm::apply(bert.input, ids);
  for (const auto& block : bert.blocks) minilm::apply.into(x, block, x, ids);
  return pool(x, ids);
}

}  // namespace minilm

// BSSR over the letters of each word, inside the stock `character_encoding` embedder.
local nli = import 'lib/nli.libsonnet';

local indexers = {
  token_indexers: {
    tokens: { type: 'single_id', lowercase_tokens: true },
    characters: { type: 'characters', min_padding_length: 1 },
  },
};

nli({ type: 'bssr', input_dim: 132, renormalize: true }, reader=indexers) {
  model+: {
    text_field_embedder+: {
      token_embedders+: {
        characters: {
          type: 'character_encoding',
          embedding: { embedding_dim: 16, vocab_namespace: 'token_characters' },
          encoder: { type: 'bssr', input_dim: 16, hidden_dim: 32, renormalize: true },
        },
      },
    },
  },
}

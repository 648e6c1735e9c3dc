// Trees over words, whose vectors are the means of their word pieces in a frozen DistilBERT.
local nli = import 'lib/nli.libsonnet';

local pieces = {
  type: 'pretrained_transformer_mismatched',
  model_name: 'distilbert/distilbert-base-uncased',
  // Each word is split by itself. Without this, RoBERTa and GPT-2 take it for the middle of another.
  tokenizer_kwargs: { add_prefix_space: true },
};
local indexers = { token_indexers: { tokens: pieces { max_length: 512 } } };

nli({ type: 'cky', input_dim: 768 }, vectors=null, reader=indexers) {
  model+: {
    text_field_embedder: {
      token_embedders: { tokens: pieces { max_length: 512, train_parameters: false } },
    },
  },
}

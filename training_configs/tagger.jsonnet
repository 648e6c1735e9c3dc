// The stock `simple_tagger` over `latent_tree`. The files have a sentence a line, as
// `word###TAG word###TAG …`.
local encoders = import 'lib/encoders.libsonnet';
local training = import 'lib/training.libsonnet';

local encoder = { type: 'bssr', renormalize: true };

training(encoder, batch_size=32) {
  train_data_path: 'data/tags/train.txt',
  validation_data_path: 'data/tags/dev.txt',
  dataset_reader: {
    type: 'sequence_tagging',
    token_indexers: { tokens: { type: 'single_id', lowercase_tokens: true } },
  },
  model: {
    type: 'simple_tagger',
    text_field_embedder: { token_embedders: { tokens: { type: 'embedding', embedding_dim: 64 } } },
    encoder: { type: 'latent_tree', encoder: encoders.sized(encoder, 64) },
  },
}

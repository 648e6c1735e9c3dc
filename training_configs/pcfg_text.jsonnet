// Induces a grammar from raw text. Override train_data_path, and for word vectors
// model.pretrained_file and model.word_dim.
local tokenizer = { type: 'nli', language: 'en', any_script: true };

(import 'lib/pcfg.libsonnet').config(vectors=null, epochs=10, max_length=30, words=5000) {
  dataset_reader+: { type: 'raw_text', tokenizer: tokenizer, sample: 1000000 },
  validation_dataset_reader+: { type: 'raw_text', tokenizer: tokenizer },
  train_data_path: 'text/train',
  validation_data_path: '@held-out',
  data_loader+: { batch_sampler+: { min_batches: 250 } },
  model+: { punctuation: 'cuts' },
  trainer+: { patience: 2 },
}

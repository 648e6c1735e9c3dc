// A grammar from raw text. Training and stopping go by likelihood alone; gold trees are only scored.
local training = import 'training.libsonnet';

local reader = { type: 'sentences', target: 'none', tolerant: true };

{
  // `vectors` is a file of `dim`-sized word vectors, or null to learn them.
  config(vectors, epochs, dim=100, max_length=21, words=2000)::
    training({ type: 'pcfg' }, batch_size=32, epochs=epochs, patience=1) {
      dataset_reader: reader { distinct: true, use_parses: false, max_length: max_length },
      validation_dataset_reader: reader,
      data_loader+: { batch_sampler+: { type: 'short_first', end: max_length } },
      vocabulary: { max_vocab_size: words },
      model: { type: 'pcfg', pretrained_file: vectors, word_dim: dim },
      trainer+: {
        validation_metric: '-perplexity',
        optimizer+: { lr: 2e-3, betas: [0.75, 0.999] },
        grad_norm: 3,
      },
    },
}

// A recurrent neural network grammar. Override train_data_path with a treebank, or with the trees
// that `parse` wrote. With a validation_data_path, the best epoch is kept.
local training = import 'lib/training.libsonnet';

local reader = { type: 'trees' };

training({ type: 'rnng' }, batch_size=32, epochs=20, patience=2) {
  train_data_path: 'train.mrg',
  validation_data_path: null,
  dataset_reader: reader { max_length: 300 },
  validation_dataset_reader: reader,
  vocabulary: { type: 'rnng', words: 10000, classes: 60 },
  model: {
    type: 'rnng',
    grammar: {
      dim: 256,
      layers: 2,
      dropout: 0.3,
      beam_size: 100,
      word_beam_size: 10,
      max_open: 100,
      max_opens_in_a_row: 100,
    },
  },
  trainer+: { validation_metric: '-loss' },
}

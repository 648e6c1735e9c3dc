// Propositional logic (Bowman, Manning and Potts 2015), with the brackets as tokens.
// It takes logic/train0 to logic/train6 and logic/test6 from the data folder, and validates on that
// test set: the ones that are reported have more operators.
local encoders = import 'encoders.libsonnet';
local training = import 'training.libsonnet';

local reader = {
  type: 'nli',
  labels: ['=', '<', '>', '^', '|', 'v', '#'],
  tokenizer: { type: 'whitespace' },
  file_format: { header: ['label', 'premise', 'hypothesis'] },
};

function(encoder, dim=64)
  training(encoder, batch_size=128) {
    train_data_path: ['logic/train%d' % operators for operators in std.range(0, 6)],
    validation_data_path: 'logic/test6',
    dataset_reader: reader,
    validation_dataset_reader: reader { keep_unlabelled: true },
    model: {
      type: 'latent_tree_nli',
      text_field_embedder: { token_embedders: { tokens: { type: 'embedding', embedding_dim: dim } } },
      encoder: encoders.sized(encoder, dim),
    },
  }

// ListOps (Nangia and Bowman 2018). `lt-plugin generate listops` writes the training data.
local encoders = import 'encoders.libsonnet';
local training = import 'training.libsonnet';

function(encoder, dim=64, max_length=100, batch_size=64)
  training(encoder, batch_size) {
    train_data_path: 'listops/train',
    validation_data_path: 'listops/dev',
    dataset_reader: { type: 'listops', max_length: max_length },
    validation_dataset_reader: { type: 'listops', keep_unlabelled: true },
    model: {
      type: 'latent_tree_classifier',
      text_field_embedder: { token_embedders: { tokens: { type: 'embedding', embedding_dim: dim } } },
      encoder: std.get(encoders.traits(encoder), 'for_long_rows', {}) + encoders.sized(encoder, dim),
    },
    trainer+: { optimizer+: { lr: 4e-3 } },
  }

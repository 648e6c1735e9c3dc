// A labelled parser, from a treebank. Override train_data_path, and to see F1 after each epoch,
// validation_data_path. The pretrained encoder is frozen, and reads each sentence once.
(import 'lib/span_parser.libsonnet')({
  model_name: 'FacebookAI/xlm-roberta-base',
  precision: 'int8',
  hidden_dim: 192,
  recurrent_dim: 0,
  dropout: 0.3,
}, epochs=6, lr=2e-3) {
  train_data_path: 'trees/train',
  validation_data_path: null,
}

// Induces a grammar from a file with a sentence a line. Override train_data_path and
// validation_data_path, and for word vectors model.pretrained_file and model.word_dim.
(import 'lib/pcfg.libsonnet').config(vectors=null, epochs=10, max_length=30, words=5000) {
  train_data_path: 'text/train',
  validation_data_path: 'text/dev',
}

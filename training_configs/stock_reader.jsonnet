// allennlp-models' `snli` reader in front of our model. It takes paths to plain JSONL, not names.
local nli = import 'lib/nli.libsonnet';

local reader = {
  type: 'snli',
  tokenizer: { type: 'nli' },
  token_indexers: { tokens: { type: 'single_id', lowercase_tokens: true } },
};

nli({ type: 'bssr', renormalize: true }) {
  train_data_path: 'data/snli_1.0/snli_1.0_train.jsonl',
  validation_data_path: 'data/snli_1.0/snli_1.0_dev.jsonl',
  dataset_reader: reader,
  validation_dataset_reader: reader,
}

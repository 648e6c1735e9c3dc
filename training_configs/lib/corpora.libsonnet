// Names are looked up in the folder LT_DATA. `reader` applies to the training data only.
{
  snli: { train: 'snli/train', dev: 'snli/dev' },
  snli_parsed: self.snli { reader: { parsed_only: true } },
  // MultiNLI+
  multinli: { train: ['multinli/train', 'snli/train'], dev: 'multinli/dev_matched' },
  multinli_only: self.multinli { train: 'multinli/train' },
  multinli_written: self.multinli_only {
    reader: { genres: ['fiction', 'government', 'slate', 'travel'] },
  },

  // For the study of training data: three corpora of one size, scored on the same dev sets.
  local cut(corpus) = corpus {
    dev: [$.snli.dev, $.multinli.dev],
    reader+: { max_instances: 60000 },
  },
  snli_60k: cut(self.snli),
  multinli_60k: cut(self.multinli_only),
  written_60k: cut(self.multinli_written),
}

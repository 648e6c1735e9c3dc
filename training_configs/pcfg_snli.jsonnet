// Induces a grammar from SNLI's distinct sentences.
local corpora = import 'lib/corpora.libsonnet';

(import 'lib/pcfg.libsonnet').config(vectors='glove/glove.6B.100d', epochs=1) {
  corpus:: 'snli',
  local data = if std.isString(self.corpus) then corpora[self.corpus] else self.corpus,
  train_data_path: data.train,
  validation_data_path: data.dev,
  trainer+: { learning_rate_scheduler: { type: 'linear_with_warmup', warmup_steps: 0 } },
}

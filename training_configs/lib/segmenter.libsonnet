// Adds a segmenter to the multilingual parser that was trained in the folder `parser`.
// `left_out` lists corpora not to learn from.
local multilingual = import 'multilingual.libsonnet';

local scripts = {
  ar_pud: ['Arabic'],
  de_gsd: ['Latin'],
  en_ewt: ['Latin'],
  fa_seraji: ['Arabic'],
  fi_tdt: ['Latin'],
  fr_gsd: ['Latin'],
  ga_idt: ['Latin'],
  he_iahltwiki: ['Hebrew'],
  hi_pud: ['Devanagari'],
  ja_gsd: ['Han', 'Hiragana', 'Katakana'],
  ko_gsd: ['Hangul'],
  ru_gsd: ['Cyrillic'],
  th_pud: ['Thai'],
  tr_boun: ['Latin'],
  vi_vtb: ['Latin'],
  zh_gsd: ['Han'],
};
local reader = { type: 'paragraphs', last: 150 };

function(parser, left_out) multilingual(left_out) {
  local names = [name for name in std.objectFields(scripts) if !std.member(left_out, name)],
  train_data_path: ['dependencies/' + name for name in names],
  validation_data_path: self.train_data_path,
  dataset_reader: reader { part: 'most', least_sentences: 1400 },
  validation_dataset_reader: reader { part: 'tenth' },
  data_loader: { batch_size: 6, shuffle: true },
  vocabulary: { type: 'from_files', directory: parser + '/vocabulary' },
  model+: {
    type: 'segmenter',
    pretrained_file: parser + '/best.th',
    scripts: std.set(std.flattenArrays([scripts[name] for name in names])),
    segmenter_layer: 3,
  },
  trainer+: {
    num_epochs: 7,
    optimizer: { type: 'fused_adamw', lr: 3e-3, weight_decay: 0.05 },
    learning_rate_scheduler: { type: 'linear_with_warmup', warmup_steps: 300 },
    grad_norm: 1,
  },
}

// One span parser for all of the encoder's languages. `left_out` lists corpora not to learn from.
local treebanks = ['en_craft', 'en_masc', 'id_icon', 'is_greynir', 'ja_keyaki'];
local dependencies = std.split(
  'ar_pud de_gsd en_ewt fa_seraji fi_tdt fr_gsd ga_idt he_iahltwiki hi_pud ja_gsd ko_gsd ru_gsd '
  + 'th_pud tr_boun vi_vtb zh_gsd', ' '
);
local path(name) =
  if std.member(treebanks, name) then 'treebanks/%s/train' % name else 'dependencies/' + name;

local reader = {
  type: 'span_trees',
  phrase_labels: {
    NP: ['NML', 'NX', 'NAC', 'WHNP', 'NUMCLP'],
    VP: [],
    PP: ['WHPP'],
    S: ['IP', 'S0', 'SINV', 'SQ', 'SBARQ'],
    SBAR: ['CP', 'RPN', 'RRC'],
    ADJP: ['WHADJP', 'QP'],
    ADVP: ['WHADVP', 'PRT'],
  },
  tags: std.split('ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X', ' '),
  // These two languages have treebanks, which bracket otherwise than the rules do.
  tags_only: [path('en_ewt'), path('ja_gsd')],
};

function(left_out) (import 'span_parser.libsonnet')({
  model_name: 'FacebookAI/xlm-roberta-base',
  revision: 'e73636d4f797dec63c3081bb6ed5c7b0bb3f2089',
  precision: 'int8',
  hidden_dim: 224,
  recurrent_dim: 112,
  dropout: 0.25,
  skip_marks: true,
  calibrate: true,
  licence: 'CC BY-SA 4.0',
}, epochs=6, lr=3e-3) {
  local names = [name for name in treebanks + dependencies if !std.member(left_out, name)],
  train_data_path: std.map(path, names),
  validation_data_path: [file for file in self.train_data_path if !std.member(reader.tags_only, file)],
  dataset_reader: reader { part: 'most', trees_per_file: 3000, max_length: 60 },
  validation_dataset_reader: reader { part: 'tenth', trees_per_file: 70 },
  trainer+: { grad_norm: 20 },
}

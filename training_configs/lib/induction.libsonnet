// The recipe of `lt-plugin induce`. Its --overrides change the visible fields.
local span_parser = import 'span_parser.libsonnet';

{
  // The command's flags set these three.
  model: null,
  language: 'en',
  seed: 1,

  // The pretrained model's layers; null for the middle third.
  layers: null,
  precision: 'int8',
  // The longest sentence in words, and the most sentences and tokens to sample.
  text: { max_length: 30, size: 10000, max_tokens: 100000 },
  // The grammars' words, and the classes that stand for the others.
  vocabulary: { size: 3000, classes: 60 },
  word_dim: 128,
  grammar: { nonterminals: 32, preterminals: 48, symbol_dim: 64 },
  grammar_steps: 900,
  grammar_lr: 4e-3,
  parser: if $.model == null then { recurrent_dim: 96, dropout: 0.15 } else { hidden_dim: 256 },
  // A parser that learns for longer copies the grammars' mistakes.
  parser_steps: if $.model == null then 450 else 150,
  parser_lr: if $.model == null then 8e-3 else 1e-3,
  // The most steps on a user's trees.
  tree_steps: 100,

  // A stage `learns_from` a weighted sum of punctuation guides and of earlier stages' span
  // probabilities. For a grammar that is a potential; a span parser learns its best tree.
  local marks = { ends_inside: -3, starts_inside: -0.9, breaks_pair: -5 },
  local seed(number) = 100 * $.seed + number,
  local quiet = { checkpointer: null, enable_default_callbacks: false },

  local grammar(number, learns_from, curriculum=false) = {
    local third = std.ceil($.grammar_steps / 3),
    learns_from: learns_from,
    parses_with: marks,
    config: {
      random_seed: seed(number),
      numpy_seed: seed(number),
      pytorch_seed: seed(number),
      dataset_reader: { type: 'guided_sentences' },
      data_loader: {
        batch_sampler: { batch_size: 16 } + (
          if curriculum then { type: 'short_first', start: 3, end: $.text.max_length, steps: third }
          else { type: 'cost_bucket' }
        ),
        batches_per_epoch: third,
        collate_fn: 'whole_batch',
      },
      model: { type: 'guided_pcfg', word_dim: $.word_dim } + $.grammar,
      trainer: quiet {
        num_epochs: 3,
        optimizer: { type: 'fused_adam', lr: $.grammar_lr, betas: [0.75, 0.999] },
        learning_rate_scheduler: {
          type: 'combined',
          // The rate falls to zero in the last epoch. That scheduler counts steps from the first.
          schedulers: [[2, { type: 'constant' }], [3, { type: 'linear_with_warmup', warmup_steps: 2 * third }]],
        },
        grad_norm: 3,
        callbacks: [{ type: 'guard' }],
      },
    },
  },

  local parser(number, steps, model={}) =
    local usual = { model_name: $.model, layers: $.layers, precision: $.precision, skip_marks: true } + $.parser;
    span_parser(usual + model, 1, $.parser_lr, 16, seed(number)) {
      dataset_reader+: { tokenizer: { type: 'nli', language: $.language, any_script: true } },
      data_loader+: { batches_per_epoch: steps },
      trainer+: quiet,
    },
  local mean(stages, weight=1) = {
    [name]: weight / std.length(stages)
    for name in std.objectFields(stages)
  },

  // Grammars that differ make different mistakes, which their mean cancels.
  local first_grammars = {
    grammar_1: grammar(1, marks { dangling: -0.5 }),
    grammar_2: grammar(2, marks { dangling: -0.5 }, curriculum=true),
    grammar_3: grammar(3, marks { dangling: -0.5 }),
    grammar_4: grammar(4, marks { dangling: -0.5, rule: 0.1 }),
  },
  // It reads only the encoder's attention, so its mistakes are not the grammars'.
  local first_parser = if $.model != null then {
    learns_from: mean(first_grammars),
    sure_above: 0.8,
    config: parser(7, $.parser_steps, { hidden_dim: 0 }),
  } else {
    learns_from: mean(first_grammars) { rule: 0.15 },
    sure_above: 0.65,
    config: parser(7, $.parser_steps),
  },
  local faint_marks = { [name]: marks[name] / 3 for name in std.objectFields(marks) },
  local last_grammars = {
    grammar_5: grammar(5, faint_marks + mean(first_grammars) { dangling: -0.3, first_parser: 2 }),
    grammar_6: grammar(6, marks + mean(first_grammars) { dangling: -0.5, first_parser: 1.5 }, curriculum=true),
  },
  local last_parser = {
    learns_from: mean(last_grammars, 2 / 3) { first_parser: 1 / 3 },
    sure_above: 0.65,
    config: parser(8, $.parser_steps),
  },

  // The stages of a round run side by side.
  rounds:: [
    first_grammars,
    { first_parser: first_parser },
    last_grammars,
    { parser: last_parser },
  ],
}

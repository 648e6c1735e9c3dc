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
  grammar_steps: if $.model == null then 900 else 400,
  grammar_lr: 4e-3,
  // The steps of the parser that reads only attention. With more, it branches one way too often.
  cut_steps: 60,
  parser: if $.model == null then { recurrent_dim: 96, dropout: 0.15 } else { hidden_dim: 96, dropout: 0.4 },
  // A parser that learns for longer copies the grammars' mistakes.
  parser_steps: if $.model == null then 450 else 100,
  parser_lr: if $.model == null then 8e-3 else 2e-3,
  // The most steps on a user's trees.
  tree_steps: 100,

  // A stage `learns_from` a weighted sum of guides and of earlier stages' span probabilities.
  // For a grammar that is a potential. A span parser learns the spans of its best tree that are
  // `sure_above` a threshold, after turning scores into probabilities if it is `from_scores`.
  local marks = { ends_inside: -3, starts_inside: -0.9, breaks_pair: -5 },
  local faint_marks = { [name]: marks[name] / 3 for name in std.objectFields(marks) },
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

  local parser(number, learns_from, sure_above, steps=$.parser_steps, model={}) = {
    local usual = { model_name: $.model, layers: $.layers, precision: $.precision, skip_marks: true } + $.parser,
    learns_from: learns_from,
    from_scores: false,
    sure_above: sure_above,
    parses_with: { breaks_pair: marks.breaks_pair },
    config: span_parser(usual + model, 1, $.parser_lr, 16, seed(number)) {
      dataset_reader+: { tokenizer: { type: 'nli', language: $.language, any_script: true } },
      data_loader+: { batches_per_epoch: steps },
      trainer+: quiet,
    },
  },
  local mean(stages, weight=1) = {
    [name]: weight / std.length(stages)
    for name in std.objectFields(stages)
  },

  // The encoder's attention, with every head trusted alike, and what the text says.
  local first_guess = {
    cut: 0.4,
    dangling_end: -1.2,
    dangling_start: -0.3,
    rule: 0.15,
    ends_inside: -0.1,
    starts_inside: -0.25,
    breaks_pair: -1,
  },
  // It reads only attention, so it learns which heads to trust, and no mistakes about words.
  local trained_cut = parser(7, first_guess, 0.75, $.cut_steps, { hidden_dim: 0 }) { from_scores: true },

  local from_cut(known) =
    local guided(number, guides) = grammar(number, guides) { parses_with: faint_marks };
    // Grammars that differ make different mistakes, which their mean cancels.
    local grammars = {
      grammar_1: guided(1, marks { dangling_end: -0.5, trained_cut: 1 }),
      grammar_2: guided(2, faint_marks { dangling_end: -0.8, dangling_start: -0.4, trained_cut: 1.5 }),
      grammar_3: guided(3, faint_marks { trained_cut: 3 }),
    };
    // They are trusted as far as they know the words, which is not far in Korean.
    local trust = 0.62 * known;
    // All these teachers branch one way too often, so the rule's spans need more of their support.
    [grammars, { parser: parser(8, mean(grammars, trust) { trained_cut: 1 - trust, rule: -0.25 }, 0.46) }],

  local from_marks =
    local guides = marks { dangling_end: -0.5 };
    local first_grammars = {
      grammar_1: grammar(1, guides),
      grammar_2: grammar(2, guides, curriculum=true),
      grammar_3: grammar(3, guides),
      grammar_4: grammar(4, guides { rule: 0.1 }),
    };
    local last_grammars = {
      grammar_5: grammar(5, faint_marks + mean(first_grammars) { dangling_end: -0.3, first_parser: 2 }),
      grammar_6: grammar(6, guides + mean(first_grammars) { first_parser: 1.5 }, curriculum=true),
    };
    [
      first_grammars,
      { first_parser: parser(7, mean(first_grammars) { rule: 0.15 }, 0.65) },
      last_grammars,
      { parser: parser(8, mean(last_grammars, 2 / 3) { first_parser: 1 / 3 }, 0.65) },
    ],

  // The stages of a round run side by side. `known` is the share of the text's words that are in
  // the vocabulary. `use_cut` is false if the trained cut has only learnt to branch one way.
  rounds(known, use_cut)::
    if $.model == null then from_marks
    else [{ trained_cut: trained_cut }] + (if use_cut then from_cut(known) else from_marks),
}

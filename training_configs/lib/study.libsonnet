// How `lt-plugin reproduce` puts a model and a task together.
// A model is an encoder or a whole config. A task is a corpus of pairs or a `function(encoder)`.
local corpora = import 'corpora.libsonnet';
local encoders = import 'encoders.libsonnet';
local nli = import 'nli.libsonnet';

local usual_dim = 100;
local has(value, field) = std.isObject(value) && std.objectHasAll(value, field);

// A config's encoder, without the sizes that a task should set.
local encoder_of(config) =
  local encoder =
    if has(config.model, 'encoder') then config.model.encoder
    else if has(config.model, 'seq2vec_encoder') then config.model.seq2vec_encoder
    else error 'the model has no encoder to give to the task';
  local sizes = encoders.traits(encoder).sizes;
  local usual = std.get(encoder, sizes[1]) == usual_dim && !has(encoder, 'leaf_rnn');
  local unset = if usual then sizes else [sizes[0]];
  { [name]: encoder[name] for name in std.objectFields(encoder) if !std.member(unset, name) } + {
    local sized = self,
    traits:: std.get(encoder, 'traits', {}),
    [if has(encoder, 'leaf_rnn') then 'leaf_rnn']+: { input_size: sized.input_dim },
  };

local on_corpus(config, corpus) =
  local data = if std.isString(corpus) then corpora[corpus] else corpus;
  assert has(data, 'train') && has(data, 'dev') :
         'a task is a function(encoder), or a corpus such as { train: "a.csv", dev: "b.csv" }';
  config {
    corpus:: corpus,
    train_data_path: data.train,
    validation_data_path: data.dev,
    [if has(data, 'test') then 'test_data_path']: data.test,
    dataset_reader+: std.get(data, 'reader', {}),
  };

{
  is_config(model):: has(model, 'model'),

  experiment(model, task)::
    assert $.is_config(model) || has(model, 'type') :
           "a model is a whole config, or an encoder such as { type: 'cky' }";
    if std.isFunction(task) then task(if $.is_config(model) then encoder_of(model) else model)
    else on_corpus(if $.is_config(model) then model else nli(model), task),
}

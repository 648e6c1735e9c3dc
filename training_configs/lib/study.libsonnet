// How `lt-plugin reproduce` puts a model and a task together.
// A model is an encoder or a whole config. A task is a corpus or a `function(encoder)`.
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

// A config on another corpus. A user's `reader` settings are for both of its readers.
local on_corpus(config, corpus) =
  local data = if std.isString(corpus) then corpora[corpus] else corpus;
  local reader = std.get(data, 'reader', {});
  config {
    corpus:: corpus,
    train_data_path: data.train,
    validation_data_path: data.dev,
    [if has(data, 'test') then 'test_data_path']: data.test,
    dataset_reader+: reader,
    [if std.isObject(corpus) && has(config, 'validation_dataset_reader')
    then 'validation_dataset_reader']+: reader,
  };

local own_tasks = {
  classifier: import 'classifier.libsonnet',
  regression: import 'regression.libsonnet',
};

local checked(corpus) =
  assert has(corpus, 'train') && has(corpus, 'dev') :
         "a task is a function(encoder), or a corpus such as { train: 'a.csv', dev: 'b.csv' }";
  local fields = ['train', 'dev', 'test', 'task', 'reader'];
  local unknown = [field for field in std.objectFields(corpus) if !std.member(fields, field)];
  assert unknown == [] : 'a corpus takes %s, not %s' % [std.join(', ', fields), unknown[0]];
  assert !has(corpus, 'task') || has(own_tasks, corpus.task) :
         'task is classifier or regression, or left out for NLI';
  corpus;

{
  is_config(model):: has(model, 'trainer'),

  experiment(model, task)::
    assert $.is_config(model) || has(model, 'type') :
           "a model is a whole config, or an encoder such as { type: 'cky' }";
    local encoder = if $.is_config(model) then encoder_of(model) else model;
    if std.isFunction(task) then task(encoder)
    else if std.isString(task) || !has(checked(task), 'task') then
      on_corpus(if $.is_config(model) then model else nli(model), task)
    else on_corpus(own_tasks[task.task](encoder), task),
}

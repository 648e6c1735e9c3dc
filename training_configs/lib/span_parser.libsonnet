// A span parser that learns from trees. Its learning rate falls to zero over the epochs.
function(model, epochs, lr=1e-3, batch_size=32, seed=1) {
  random_seed: seed,
  numpy_seed: seed,
  pytorch_seed: seed,
  dataset_reader: { type: 'span_trees' },
  datasets_for_vocab_creation: ['train'],
  data_loader: {
    batch_sampler: {
      type: 'cost_bucket',
      batch_size: batch_size,
      cost_exponent: 2,
      max_cost: batch_size * 40 * 40,
    },
    collate_fn: 'whole_batch',
  },
  model: { type: 'span_parser' } + model,
  trainer: {
    num_epochs: epochs,
    optimizer: {
      type: 'adamw',
      lr: lr,
      weight_decay: 0.05,
      parameter_groups: if model.model_name == null then [] else [
        [['cut\\.log_weights'], { lr: 0.15, weight_decay: 0 }],
      ],
    },
    learning_rate_scheduler: { type: 'linear_with_warmup', warmup_steps: 0 },
    validation_metric: '+f1',
    checkpointer: { type: 'atomic', keep_most_recent_by_count: 1 },
    callbacks: [{ type: 'guard' }, { type: 'exact_recovery' }],
    run_confidence_checks: false,
  },
}

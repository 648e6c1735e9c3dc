{
  // Added to a config: Ray Chowdhury and Caragea's optimizer, with a rate that warms up for 100
  // steps and then falls linearly to zero.
  beam_tree(epochs):: {
    trainer+: {
      num_epochs: epochs,
      patience: null,
      optimizer: { type: 'adamw', lr: 3e-3, weight_decay: 0.01 },
      learning_rate_scheduler: { type: 'linear_with_warmup', warmup_steps: 100 },
      grad_norm: 1,
    },
  },
}

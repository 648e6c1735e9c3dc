// Settings for training, each of which is added to a config.
{
  // What the paper leaves open, chosen on SNLI dev. The rate rises over the first 2% of the steps,
  // and then falls linearly to a hundredth.
  nli:: {
    model+: { dropout: 0.15, balance_labels: true },
    trainer+: {
      num_epochs: 5,
      patience: null,
      optimizer: {
        type: 'fused_adamw',
        lr: 3e-3,
        betas: [0.9, 0.99],
        weight_decay: 0.1,
        // Adam moves a rare word far at each sight of it. The larger `eps` holds such words back.
        parameter_groups: [[['^text_field_embedder'], { betas: [0.9, 0.999], eps: 3e-5, weight_decay: 0 }]],
      },
      learning_rate_scheduler: { type: 'slanted_triangular', cut_frac: 0.02, ratio: 100 },
    },
  },

  // Ray Chowdhury and Caragea's optimizer, with a rate that warms up for 100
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

// `span_parser`, with the pretrained encoder fine-tuned. It is meant for a GPU.
(import 'span_parser.jsonnet') {
  model+: { trainable: true },
  trainer+: {
    optimizer+: {
      // Most of a multilingual model is word pieces that one treebank never has.
      parameter_groups+: [
        [['word_embeddings'], { requires_grad: false }],
        [['fine_tuned\\.(?!.*word_embeddings)'], { lr: 5e-5 }],
      ],
    },
    learning_rate_scheduler+: { warmup_steps: 50 },
    grad_norm: 5,
  },
}

// BSSR on SNLI in two processes, one a GPU. With `cuda_devices: [-1, -1]` they use the CPU.
(import 'bssr_snli.jsonnet') {
  distributed: {
    cuda_devices: [0, 1],
    // A batch of one-word sentences uses no scorer.
    ddp_accelerator: { type: 'torch', find_unused_parameters: true },
  },
  // Each process takes a batch, so a step still has 128 pairs.
  data_loader+: { batch_sampler+: { batch_size: 64 } },
}

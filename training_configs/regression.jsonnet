// Scores your own sentences or pairs. Override train_data_path and validation_data_path.
local regression = import 'lib/regression.libsonnet';

regression({ type: 'bssr', beam_size: 5, renormalize: true })

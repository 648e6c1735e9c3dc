// Classifies your own sentences or pairs. Override train_data_path and validation_data_path.
local classifier = import 'lib/classifier.libsonnet';

classifier({ type: 'bssr', beam_size: 5, renormalize: true })

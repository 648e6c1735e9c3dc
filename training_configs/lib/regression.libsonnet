// A model of the scores of your own sentences or pairs. The arguments are the classifier's.
local classifier = import 'classifier.libsonnet';

function(encoder, train='train.csv', dev='dev.csv', dim=100, max_length=500, vectors='glove/glove.6B.%dd' % dim, reader={})
  classifier(encoder, train, dev, dim, max_length, vectors, { target: 'score' } + reader) {
    model+: { type: 'latent_tree_regressor' },
    trainer+: { validation_metric: '+pearson' },
  }

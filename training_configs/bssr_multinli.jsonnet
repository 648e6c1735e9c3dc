local nli = import 'lib/nli.libsonnet';

nli({ type: 'bssr', beam_size: 5, renormalize: true }, corpus='multinli')

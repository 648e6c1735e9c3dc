// Socher et al. (2011).
local nli = import 'lib/nli.libsonnet';

nli({ type: 'rae' })

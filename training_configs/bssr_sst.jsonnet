local sst = import 'lib/sst.libsonnet';

sst({ type: 'bssr', renormalize: true })

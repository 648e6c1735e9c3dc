local listops = import 'lib/listops.libsonnet';

listops({ type: 'bssr', renormalize: true })

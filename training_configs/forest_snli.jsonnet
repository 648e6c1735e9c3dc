// Le and Zuidema (2015), over the pruned forests of any trained parser.
local nli = import 'lib/nli.libsonnet';

nli({ type: 'forest' }) { model+: { parser: 'grammar/model.tar.gz' } }

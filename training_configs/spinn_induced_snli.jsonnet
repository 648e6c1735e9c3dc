// SPINN learns to parse from a grammar's trees, so no treebank is needed.
// The parser is what `train pcfg_snli.jsonnet -s grammar` writes, or any other trained one.
local nli = import 'lib/nli.libsonnet';

nli({ type: 'spinn' }) { model+: { parser: 'grammar/model.tar.gz' } }

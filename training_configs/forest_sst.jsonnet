// Five-way sentiment of whole sentences, over the pruned forests of any trained parser.
// With `parser: null`, it follows the treebank's own trees.
local classifier = import 'lib/classifier.libsonnet';

classifier({ type: 'forest' }, 'sst/train', 'sst/dev') { model+: { parser: 'grammar/model.tar.gz' } }

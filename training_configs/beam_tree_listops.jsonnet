local listops = import 'lib/listops.libsonnet';
local recipes = import 'lib/recipes.libsonnet';

listops({ type: 'beam_tree' }, max_length=50, batch_size=128) + recipes.beam_tree(epochs=7)

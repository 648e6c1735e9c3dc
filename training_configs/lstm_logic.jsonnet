local logic = import 'lib/logic.libsonnet';
local recipes = import 'lib/recipes.libsonnet';

logic({ type: 'lstm' }) + recipes.beam_tree(epochs=7)

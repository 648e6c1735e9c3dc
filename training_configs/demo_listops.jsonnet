// A small beam_tree on `lt-plugin generate listops --rows 40000 --max-length 20`.
local listops = import 'lib/listops.libsonnet';
local recipes = import 'lib/recipes.libsonnet';

listops({ type: 'beam_tree' }, dim=48) + recipes.beam_tree(epochs=3) + {
  trainer+: { optimizer+: { lr: 6e-3 } },
}

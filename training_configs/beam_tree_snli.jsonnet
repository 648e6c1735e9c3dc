// Ray Chowdhury and Caragea (2023).
local nli = import 'lib/nli.libsonnet';

nli({ type: 'beam_tree' })

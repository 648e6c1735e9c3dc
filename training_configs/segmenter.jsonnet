// The segmenter that ships in `multilingual`, for the run of multilingual.jsonnet in the folder `parser`.
(import 'lib/segmenter.libsonnet')(parser='parser', left_out=[])

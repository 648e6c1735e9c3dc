// The parser that ships as `multilingual`.
(import 'lib/multilingual.libsonnet')(left_out=[])

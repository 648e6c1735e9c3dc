"""Inducing a parser from raw text: grammars and span parsers that teach each other."""

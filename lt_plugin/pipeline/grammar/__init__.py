"""A trained probabilistic grammar: its parses, its rules and how it uses them."""

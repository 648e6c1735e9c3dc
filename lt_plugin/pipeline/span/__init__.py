"""A trained span parser, and the pretrained encoder that it reads."""

// What configs need to know about an encoder. `cost_exponent` and `gold` are those of its Python
// `traits`. Batches are full up to `full_length` tokens, and smaller beyond.
// `for_long_rows` holds the settings that it needs for rows of a thousand tokens.
// An encoder that is not in the table gives its own: `{ type: 'mine', traits:: { gold: 'always' } }`.
local usual = { cost_exponent: 1, full_length: 100, gold: 'never', sizes: ['input_dim', 'hidden_dim'] };
local stock_rnn = { sizes: ['input_size', 'hidden_size'] };
local table(encoder) = {
  beam_tree: { cost_exponent: 2 },
  bssr: { full_length: 32 },  // It starts training with a beam of 50.
  cky: { cost_exponent: 3, full_length: 40, for_long_rows: { max_length: 1024 } },
  forest: { gold: 'always' },
  pcfg: { cost_exponent: 3, full_length: 40 },
  spinn: { gold: 'training' },
  st_gumbel: { cost_exponent: 2 },
  tree_lstm: { gold: if std.get(encoder, 'tree', 'given') == 'given' then 'always' else 'never' },
  gru: stock_rnn,
  lstm: stock_rnn,
  rnn: stock_rnn,
};

{
  traits(encoder)::
    usual + std.get(table(encoder), encoder.type, {}) + std.get(encoder, 'traits', {}),

  // The encoder with the sizes that it does not give itself.
  sized(encoder, input_dim, hidden_dim=input_dim)::
    local names = $.traits(encoder).sizes;
    { [names[0]]: input_dim, [names[1]]: hidden_dim } + encoder,
}

-- What the encoders and the MLP refuse.
local t = require("tests.harness")

t.test("RoBERTa's 514 positions hold 512 tokens, since it counts from 2", function()
  local job = [[run train --model roberta-base --config '{"num_hidden_layers":1}' ]]
  t.refused(t.oomsim(job .. "--seq 513"), "more than the 512")
  local truncated, longest = t.json(job .. "--lengths uniform:600,900"), t.json(job .. "--seq 512")
  t.near(truncated.ranks[1].peak_allocated, longest.ranks[1].peak_allocated, 0.01, "the peak")
end)

t.test("relative positions are refused by name", function()
  local config = [[--config '{"position_embedding_type":"relative_key"}']]
  t.refused(t.oomsim("run train --model bert-base " .. config), "'relative_key' isn't modelled")
end)

t.test("the MLP has no classes to smooth", function()
  t.refused(t.oomsim("run train --model mlp --label-smoothing 0.1"), "--label-smoothing needs")
end)

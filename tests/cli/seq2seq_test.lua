-- Encoder-decoders and generation, where there is no recording: bad input, and the autocast leak.
local t = require("tests.harness")

local BART = [[run train --model bart-large --config '{"encoder_layers":1,"decoder_layers":1}' ]]

t.test("only PyTorch 1.7.0 keeps a half copy of the weights for each generated token", function()
  local function growth(release)
    local function peak(tokens)
      local flags = "--batch 1 --seq 8 --steps 1 --precision fp16 --eval-steps 1 --torch %s "
      local result = t.json(BART .. (flags .. "--generate %d"):format(release, tokens))
      return result.ranks[1].peak.categories.autocast_cache
    end
    return peak(30) - peak(20)
  end
  -- Four projections of self-attention, two of cross-attention, the feed-forward and the output.
  local weights = (4 + 2 + 8) * 1024 * 1024 + 50265 * 1024
  t.near(growth("1.7.0"), 10 * 2 * weights, 0.01)
  t.equal(growth("1.7.1"), 0)
end)

t.test("bad input names its cause", function()
  for _, case in ipairs({
    { BART .. "--seq 1025", "max_position_embeddings of 1024" },
    { BART .. "--generate 4", "needs --eval-steps" },
    { BART .. "--beams 4 --eval-steps 1", "needs --generate" },
    { "run train --model mlp --eval-steps 1 --generate 4", "generation is modelled for" },
    { [[run train --model pegasus --config '{"d_model":1000}']], "16 attention heads" },
    { [[run train --model t5-small --config '{"num_decoder_layers":1.5}']], "num_decoder_layers" },
    { [[run train --model rag-sequence --config '{"generator":{"model_type":"t5"}}']], "'t5'" },
  }) do
    t.refused(t.oomsim(case[1]), case[2])
  end
end)

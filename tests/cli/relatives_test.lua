-- The networks that are modelled from transformers 4.57 on, and the routing to experts. Their
-- requests are held against the recordings in tests/fixtures/relatives by tests/conformance.
local t = require("tests.harness")

local SMALL = [["num_hidden_layers":1,"hidden_size":512,"vocab_size":999]]

local function job(model, keys, flags)
  local config = ("{%s%s}"):format(SMALL, keys and "," .. keys or "")
  return ("run train --model %s --config '%s' %s"):format(model, config, flags or "")
end

local function has_note(command, text)
  return table.concat(t.json(command).notes, "\n"):find(text, 1, true) ~= nil
end

t.test("routing deals out every pick, and no expert gets a token twice", function()
  local script = [[
    local routing = require("networks.parts.routing")
    return { run = function()
      for _ = 1, 300 do
        local experts, tokens = math.random(1, 20), math.random(1, 500)
        local picks, imbalance = math.random(experts), math.random(0, 3) * math.random(0, 300)
        local loads, sum = routing.loads(tokens, picks, experts, math.random(50), imbalance), 0
        for _, load in ipairs(loads) do
          sum = sum + load
        end
        local least, most = math.min(table.unpack(loads)), math.max(table.unpack(loads))
        assert(#loads == experts and sum == tokens * picks and least >= 0 and most <= tokens)
        assert(imbalance > 0 or most - least <= 1, "uneven without a skew")
      end
      assert(routing.loads(800, 2, 8, 1, routing.UNIT)[1] == 400, "one more even share")
      require("sim").alloc(1)
    end }
  ]]
  t.json("run " .. t.write("routing.lua", script))
end)

t.test("a skewed routing is seeded and named, and costs memory on 4.57 alone", function()
  local function peak(flags)
    local lora = "--lora 4 --seq 1024 --steps 20 "
    return t.json(job("mixtral-8x7b", nil, lora .. flags)).ranks[1].peak_reserved
  end
  assert(peak("--expert-skew 1") > peak(""), "the skew costs nothing")
  t.equal(peak("--expert-skew 1"), peak("--expert-skew 1 --threads 1"))
  assert(peak("--expert-skew 1") ~= peak("--expert-skew 1 --seed 7"), "the seed changes nothing")
  t.equal(peak("--expert-skew 1 --torch 2.16"), peak("--torch 2.16"))
  assert(has_note(job("mixtral-8x7b"), "all experts get the same number of tokens"))
  assert(has_note(job("mixtral-8x7b", nil, "--expert-skew 0.5"), "(1 + 0.5 x) times an even share"))
  assert(has_note(job("qwen3-8b", nil, "--expert-skew 1"), "--expert-skew makes no difference"))
end)

t.test("a network from after the chosen transformers moves on to 4.57, and says so", function()
  local note = "qwen3 isn't modelled on transformers 4.46.3, so 4.57.6 is assumed"
  assert(has_note(job("qwen3-8b", nil, "--torch 2.5"), note))
  local file = t.write("config.json", ([[{"model_type":"qwen3",%s}]]):format(SMALL))
  for _, model in ipairs({ "qwen3-0.6b", file }) do
    local flags = " --torch 2.5 --transformers 4.46 --seq 8 --max_steps 1"
    assert(has_note("run trainer --model_name_or_path " .. model .. flags, note))
  end
end)

t.test("a multimodal Gemma 3 has its vision tower, and says that it never runs", function()
  local function config(layers)
    local text = [[{"model_type":"gemma3","torch_dtype":"bfloat16","text_config":{%s},]]
      .. [["vision_config":{"num_hidden_layers":%d,"vision_use_head":false}}]]
    return "run train --seq 8 --model " .. t.write("config.json", text:format(SMALL, layers))
  end
  local function peak(layers)
    return t.json(config(layers)).ranks[1].peak_allocated
  end
  -- A layer of SigLIP's default size has 7,087,872 parameters, which get no gradient and no state.
  t.near(peak(11) - peak(1), 10 * 7087872 * 4, 0.02, "ten more layers")
  assert(has_note(config(1), "Assumes batches without images"))
end)

for _, row in ipairs({
  { job("mixtral-8x7b", [["num_experts_per_tok":9]]), "9 is more than the 8 experts" },
  { job("qwen3-30b-a3b", [["experts_implementation":"eager"]]), "'eager' isn't modelled" },
  { job("mixtral-8x7b", nil, "--expert-skew 1 --batch 2048"), "batches of up to 2047" },
  { job("mixtral-8x7b", nil, "--torch 2.16 --lora 4 --lora-targets w1"), "w1 and w3 in one" },
  {
    job("mixtral-8x7b", nil, "--torch 2.16 --lora 4 --lora-targets w2 --lora-dropout 0.1"),
    "only without LoRA's dropout",
  },
  { job("gemma-2-2b", nil, "--torch 2.16 --attention sdpa"), "has no sdpa attention" },
  { job("gemma-3-1b", [["use_bidirectional_attention":true]]), "isn't modelled" },
  { job("phi-3-mini", [["partial_rotary_factor":0.2]]), "a factor of 0.2 on a head_dim of 16" },
  { job("pythia-70m", [["rope_parameters":{"partial_rotary_factor":"a"}]]), "a factor of a" },
  { job("opt-350m", nil, "--seq 2049"), "more than the 2048" },
  { job("opt-350m", [["layerdrop":0.1]]), "'layerdrop'" },
}) do
  t.test("a relative refuses with: " .. row[2], function()
    local ran = t.oomsim(row[1])
    t.equal(ran.status, 2, ran.err)
    assert(ran.err:find(row[2], 1, true), ran.err)
  end)
end

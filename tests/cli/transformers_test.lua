-- What the releases of transformers offer, and what their networks tell Trainer. Their requests are
-- held to the recordings in tests/fixtures/transformers/.
local t = require("tests.harness")

local function check(transformers, body)
  local source = [[
    local function build(model)
      return (require("networks").build({ model = model, config = "{}" }))
    end
    return { run = function() %s end }]]
  t.json({ "run", t.write("check.lua", source:format(body)), "--transformers", transformers })
end

-- From the signatures of the models' `forward` in each release.
t.test("a network takes num_items_in_batch in the releases where its class does", function()
  local models = { "qwen2.5-0.5b", "mistral-7b", "gpt2", "bert-base", "t5-small", "bart-base" }
  for transformers, accepting in pairs({ ["4.46"] = 1, ["4.57"] = 3, ["5.27"] = 6 }) do
    local lines = {}
    for i, model in ipairs(models) do
      local line = "assert(build(%q).accepts_loss_kwargs == %s, %q)"
      lines[i] = line:format(model, i <= accepting, model)
    end
    check(transformers, table.concat(lines, "\n"))
  end
end)

t.test("each release has its own kinds of attention", function()
  check("5.27", 'assert(build("t5-small").config.attention == "sdpa")')
  check("4.57", 'assert(build("t5-small").config.attention == "eager")')
  check("4.57", 'assert(build("pegasus").config.attention == "sdpa")')
  check("4.46", 'assert(build("pegasus").config.attention == "eager")')
  local flash = "run train --model bert-base --precision bf16 --attention flash --steps 1"
  t.refused(t.oomsim(flash), "has no flash attention in transformers 4.57.6")
  t.json(flash .. " --transformers 5.27")
end)

t.test("only transformers 4.46 and before return the cache as a tuple", function()
  local body = [[
    local cache, x = require("networks.parts.pair_cache")(), require("torch").empty({ 1, 1, 2, 8 })
    for layer = 1, 2 do
      cache.own:update(layer, x, x)
      cache.cross:update(layer, x:clone(), x)
    end
    local tuple = cache:as_tuple()
    assert(%s)]]
  check("4.46", body:format("#tuple == 8 and tuple[3] == cache.cross[1][1]"))
  check("4.57", body:format("tuple == nil"))
end)

t.test("layer_types must name a kind that the config has for each layer", function()
  local function run(types)
    local config = ('{"num_hidden_layers":2,"layer_types":%s}'):format(types)
    return t.oomsim({ "run", "train", "--model", "qwen2.5-0.5b", "--config", config })
  end
  t.refused(run('["full_attention"]'), "or full_attention for layer 1")
  t.refused(run('["full_attention",3]'), "or full_attention for layer 1")
  t.refused(run('["full_attention","sliding_attention"]'), "no sliding window in use")
end)

t.test("pretraining_tp is named where the release acts on it", function()
  local words = [[run train --model llama-3.2-1b --steps 1 --seq 16 --transformers %s ]]
    .. [[--config '{"num_hidden_layers":1,"pretraining_tp":2}']]
  local function notes(transformers)
    return table.concat(t.json(words:format(transformers)).notes, "\n")
  end
  t.contains(notes("4.46"), "Assumes a pretraining_tp of 1")
  t.equal(notes("5.27"):find("pretraining_tp"), nil)
end)

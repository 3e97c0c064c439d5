-- How releases are chosen, and the named behaviours that no recording shows.
local t = require("tests.harness")

local function scenario(body, preamble)
  local source = 'local release = require("release")\n%s\nreturn { run = function() %s end }'
  return t.write("scenario.lua", source:format(preamble or "", body))
end

local function notes_of(words)
  return table.concat(t.json("run train --steps 1 --seq 16 " .. words).notes, "\n")
end

t.test("a network that the release lacks is named as an assumption", function()
  local llama = [[--model llama-3.2-1b --config '{"num_hidden_layers":1}' --torch ]]
  t.contains(notes_of(llama .. "1.10"), "transformers 4.17.0 has no Llama")
  t.equal(notes_of(llama .. "2.10"):find("no Llama"), nil)
  local t5 = [[--model t5-small --config '{"feed_forward_proj":"gated-gelu"}' --torch ]]
  t.contains(notes_of(t5 .. "1.7"), "transformers 3.3.1 has no gated T5")
  t.equal(notes_of(t5 .. "1.10"):find("no gated"), nil)
end)

t.test("memory outside the allocator follows the release's loading of kernels", function()
  for torch, mebibytes in pairs({ ["1.7"] = 1060, ["1.10"] = 1060, ["2.10"] = 140 }) do
    local result = t.json("run train --model mlp --gpu t4 --torch " .. torch)
    t.equal(result.outside, mebibytes * t.MiB, torch) -- the figures of docs/gpus.md
  end
end)

t.test("fully_shard is refused on PyTorch 1", function()
  t.refused(t.oomsim("run train --model mlp --fsdp --world 2 --torch 1.10"), "needs PyTorch 2")
end)

t.test("a behaviour that doesn't exist is an error", function()
  t.refused(t.oomsim({ "run", scenario("return release.has_sdap") }), "release.has_sdap is not")
  local too_early = scenario("", "local has_sdpa = release.has_sdpa")
  t.refused(t.oomsim({ "run", too_early }), "release.has_sdpa is known only once")
end)

t.test("PyTorch and transformers are chosen separately", function()
  local body = [[
    release.select("2.10", "4.17")
    assert(release.has_sdpa and release.transformers == "4.17.0")
    local network = require("networks").build({ model = "gpt2", config = "{}" })
    assert(network.config.attention == "eager")
    assert(network.transformer.h[1].attn.bias.dtype.name == "uint8")]]
  t.json({ "run", scenario(body) })
  local too_late = scenario('require("networks.gpt2") release.select("2.10", "4.17")')
  t.refused(t.oomsim({ "run", too_late }), "after a model was loaded")
end)

t.test("--transformers takes the nearest modelled release, and says so", function()
  local shown = scenario('require("sim").note("on " .. release.transformers)')
  local function notes(words)
    return table.concat(t.json("run " .. shown .. " " .. words).notes, "\n")
  end
  t.contains(notes(""), "on 4.57.6")
  t.contains(notes("--torch 1.10"), "on 4.17.0")
  t.contains(notes("--transformers 5.27"), "on 5.27.1")
  t.equal(notes("--transformers 4.46.0"):find("nearest"), nil)
  t.contains(notes("--transformers 5.0.0rc1"), "transformers 5.0.0rc1 is simulated as 5.27.1")
  t.contains(notes("--transformers 4.44.2"), "transformers 4.44.2 is simulated as 4.46.3")
end)

t.test("--transformers refuses what isn't a release, or can't run on that PyTorch", function()
  for _, text in ipairs({ "new", "5", "4.100", "99999999999999999999.1" }) do
    t.refused(t.oomsim("run train --transformers " .. text), "is not a version")
  end
  t.refused(t.oomsim("run train --transformers 5.27 --torch 1.10"), "needs PyTorch 2.6 or later")
end)

t.test("a network that is required before the options are read follows them", function()
  local source = [[%s return { extends = "train", defaults = { config = '{"n_layer":1}' } }]]
  local early = t.write("early.lua", source:format('require("networks.gpt2")'))
  local late = t.write("late.lua", source:format(""))
  t.equal(t.trace("run " .. early .. " --torch 1.7"), (t.trace("run " .. late .. " --torch 1.7")))
end)

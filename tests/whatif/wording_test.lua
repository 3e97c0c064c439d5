-- Results name their subject in PyTorch's words, and options as the user spelt them.
local t = require("tests.harness")

local SMALL = [[ --config '{"n_layer":1}' ]]
local TRAINER = " trainer --model_name_or_path gpt2 --seq 64 --gpu t4 "

local function text(line)
  return (t.oomsim(line).out:gsub("%s+", " "))
end

t.test("an OOM says what was happening, and setting up has no step", function()
  t.contains(
    text("run train --capacity 100MiB"),
    "Out of memory while moving the model to the GPU. Cause:"
  )
  t.contains(
    text("run train" .. SMALL .. "--world 2 --capacity 1GiB --batch 64"),
    "at step 1, in the forward pass, on every rank."
  )
  t.contains(
    text("run train" .. SMALL .. "--capacity 700MiB --seq 8"),
    "at step 1, in the optimizer step."
  )
  t.contains(text("run train --capacity 600MiB --world 2"), "while setting up distributed training")
end)

t.test("an OOM says what the tensor was", function()
  t.contains(
    text("run train --capacity 100MiB"),
    "It failed to allocate 147.24 MiB: a parameter ('weight' in transformer.wte)."
  )
  t.contains(
    text("run train" .. SMALL .. "--precision bf16-true --seq 1024 --batch 8 --capacity 2GiB"),
    "It failed to allocate 1.53 GiB: the fp32 copy of the logits, made by the loss."
  )
  local own = [[local sim = require("sim")
    return { run = function() sim.alloc(sim.GiB, "to") sim.end_phase("warm-up") end }]]
  local said = text("run " .. t.quote(t.write("own.lua", own)) .. " --capacity 100MiB")
  t.contains(said, "at step 1, in the phase 'warm-up'.")
  t.contains(said, "It failed to allocate 1.00 GiB for a tensor made by 'to'.")
end)

t.test("when nothing fits, fit gives the range that it searched", function()
  local fit = "fit train --model mlp --capacity 1MiB --vary "
  t.contains(text(fit .. "world --smallest"), "doesn't fit on any number of GPUs from 1 to 4,096.")
  t.contains(text(fit .. "batch=8,16"), "doesn't fit with any batch that was tried, from 8 to 16.")
  t.contains(text(fit .. "batch=8"), "It doesn't fit with --batch 8.")
end)

t.test("fit, sweep and compare spell a Trainer argument as it was typed", function()
  local name = "per_device_train_batch_size"
  for _, line in ipairs({
    "fit" .. TRAINER .. "--vary " .. name .. "=1,4000",
    "sweep" .. TRAINER .. "--" .. name .. " 1,2",
    "compare" .. TRAINER .. "--vary " .. name .. "=1,2",
  }) do
    local said = text(line)
    t.contains(said, name)
    t.equal(said:find("per%-device"), nil, line)
  end
end)

t.test("advise lists what wasn't enough in words, not in JSON's names", function()
  local said = text("advise train --model mlp --capacity 1MiB")
  t.contains(said, "8-bit AdamW")
  t.equal(said:find("8bit_optimizer"), nil)
end)

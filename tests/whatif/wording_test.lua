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

t.test("the help of --reentrant gives the default of each version", function()
  t.contains(text("run train --help"), "default: reentrant on PyTorch 1.x, non-reentrant on 2.x")
end)

t.test("trainer's errors name an option as its user spelt it, and never as train does", function()
  local function error_of(line)
    local ran = t.oomsim("run " .. line)
    t.refused(ran)
    return ran.err
  end
  local function job(name, lines)
    return t.quote(t.write(name, lines))
  end
  t.contains(error_of("train --lora 8 --lora-targets x"), "--lora-targets x: no layer")
  for _, flag in ipairs({ "--lora_target_modules", "--lora-target-modules" }) do
    t.contains(error_of(TRAINER .. "--use_peft " .. flag .. " x"), flag .. " x: no layer")
  end
  t.contains(error_of(TRAINER .. "--load_in_4bit"), "; --use_peft adds them")
  t.contains(
    error_of(TRAINER .. "--use_peft --lora_target_modules wte --use_dora"),
    "--lora_target_modules wte"
  )
  local factory =
    "model_name_or_path: gpt2\nstage: sft\ndo_train: true\nfinetuning_type: lora\nlora_target: x\n"
  t.contains(error_of(job("factory.yaml", factory)), "'lora_target' x: no layer")
  local axolotl = "base_model: mistralai/Mistral-7B-v0.1\nbf16: true\nflash_attention: true\n"
  t.contains(error_of(job("axolotl.yaml", axolotl) .. " --gpu t4"), "changing 'flash_attention'")
end)

t.test("trainer's notes name the key of the user's own tool", function()
  local lines =
    "model_name_or_path: gpt2\nstage: sft\ndo_train: true\nfinetuning_type: lora\ncutoff_len: 32\n"
  local file = t.quote(t.write("factory.yaml", lines .. "additional_target: x\n"))
  t.contains(text("run " .. file), "In 'additional_target', no module is named 'x'.")
  t.contains(text("run" .. TRAINER .. "--use_peft"), "; --lora_target_modules changes that.")
end)

t.test("an option that the user's tool lacks is named as a flag", function()
  local file = t.quote(t.write("sft.yaml", "model_name_or_path: gpt2\nmax_steps: 1\n"))
  t.contains(text("run " .. file), "--torch and --transformers set them.")
end)

t.test("explain offers commands for a config and for a script, with the log's name", function()
  local log = t.write("it's.log", t.json("run lessons/05-pinning").oom.message)
  local told = t.oomsim({ "explain", log }).out
  t.contains(told, "oomsim run CONFIG --like " .. t.quote(log))
  t.contains(told, "oomsim record --like " .. t.quote(log) .. " -- python SCRIPT")
end)

t.test("the dashes in a path aren't taken for an option", function()
  local path = t.write("models--batch--model.json", '{"model_type": "gpt2", "n_head": 7.5}')
  t.refused(t.oomsim({ "run", "trainer", "--model_name_or_path", path }), path .. ": 'n_head'")
end)

t.test("an unknown activation is reported with its file and key", function()
  local path = t.write("config.json", '{"model_type": "gpt2", "activation_function": "gelu9"}')
  local fault = "'activation_function': the activation 'gelu9' isn't modelled"
  t.refused(t.oomsim({ "run", "train", "--model", path }), path .. ": " .. fault)
  local override = [[run train --config '{"activation_function": "gelu9"}']]
  t.refused(t.oomsim(override), "--config: " .. fault)
end)

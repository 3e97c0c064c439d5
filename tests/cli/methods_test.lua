-- Quantized weights, peft's adapters, Liger and the fused losses. Their requests are held against
-- the recordings in tests/fixtures/methods by tests/conformance.
local t = require("tests.harness")

local WIDTH, INNER, WORDS, LAYERS = 512, 1024, 8000, 2
local LINEAR_WEIGHTS = LAYERS * (4 * WIDTH * WIDTH + 3 * WIDTH * INNER)
local CONFIG = ([['{"num_hidden_layers":%d,"hidden_size":%d,"intermediate_size":%d,]]
  .. [["vocab_size":%d,"num_attention_heads":4,"num_key_value_heads":4}']]):format(
  LAYERS,
  WIDTH,
  INNER,
  WORDS
)
local TRAIN = "run train --model llama-3-8b --dtype bfloat16 --seq 300 --config " .. CONFIG .. " "
local TRAINER = "run trainer --model_name_or_path llama-3-8b --seq 300 --max_steps 2 --config "
  .. CONFIG
  .. " "

local function at_peak(command, category)
  return t.json(command).ranks[1].peak.categories[category]
end

local function notes_of(command)
  return table.concat(t.json(command).notes, " ")
end

t.test("a quantized weight takes what bitsandbytes documents", function()
  local plain = at_peak(TRAIN .. "--lora 1", "parameters")
  for flags, bits in pairs({
    ["nf4"] = 4 + 32 / 64,
    ["fp4 --quant-storage bfloat16"] = 4 + 32 / 64,
    ["nf4 --double-quant"] = 4 + 8 / 64 + 32 / 64 / 256,
    ["int8"] = 8,
  }) do
    local saved = plain - at_peak(TRAIN .. "--lora 1 --quantize " .. flags, "parameters")
    t.near(saved, LINEAR_WEIGHTS * (16 - bits) / 8, 0.01, flags)
  end
end)

t.test("a skipped layer stays as it is, and the head only if it is listed", function()
  local function skipping(names)
    return at_peak(TRAIN .. "--lora 1 --quantize int8 --quant-skip " .. names, "parameters")
  end
  t.near(skipping("mlp,lm_head") - skipping("lm_head"), LAYERS * 3 * WIDTH * INNER, 0.2)
  t.near(skipping("mlp,lm_head") - skipping("mlp"), WORDS * WIDTH, 0.2)
end)

t.test("paged state is outside the allocator, and the result gives its size", function()
  local command = TRAIN .. "--freeze embed_tokens,lm_head,norm --optimizer "
  t.near(at_peak(command .. "lion-32bit", "optimizer_state"), LINEAR_WEIGHTS * 4, 0.03)
  t.equal(at_peak(command .. "paged-adamw-32bit", "optimizer_state"), 0)
  local sentence = ("keeps %.2f MiB of its state"):format(LINEAR_WEIGHTS * 8 / 2 ^ 20)
  t.contains(notes_of(command .. "paged-adamw-32bit"), sentence)
end)

t.test("a saved module is a trained copy beside the original", function()
  local plain, saved = TRAIN .. "--lora 1", TRAIN .. "--lora 1 --lora-save lm_head"
  t.near(at_peak(saved, "parameters") - at_peak(plain, "parameters"), WORDS * WIDTH * 2, 0.03)
  local state = at_peak(saved, "optimizer_state") - at_peak(plain, "optimizer_state")
  t.near(state, 2 * WORDS * WIDTH * 2, 0.03)
  t.contains(notes_of(plain .. " --lora-save lm_haed"), "no module is named 'lm_haed'")
end)

t.test("only the plain losses and the chunked one make all the logits", function()
  local logits = ('"size":%d,'):format(4 * 300 * WORDS * 2)
  for loss, has_logits in pairs({
    ["plain"] = true,
    ["liger"] = true,
    ["chunked"] = true,
    ["liger-fused"] = false,
    ["cut"] = false,
    ["trl"] = false,
  }) do
    t.equal(t.trace(TRAIN .. "--loss " .. loss):find(logits, 1, true) ~= nil, has_logits, loss)
  end
end)

-- The peaks are from `oomsim record trainer`, with axolotl 0.21 and its fork of cut-cross-entropy.
-- These can't be fixtures: compiling adds requests, and only three of Liger's chunks are simulated.
t.test("the compiled losses and a loss of many chunks have the recorded peaks", function()
  local function check(model, config, flags, allocated, reserved)
    local command = "run trainer --torch 2.16 --transformers 5.27 --gpu a100-80 --max_steps 2 "
      .. ("--model_name_or_path %s --config '{\"num_hidden_layers\":2%s}' "):format(model, config)
    local rank = t.json(command .. table.concat(flags, " ")).ranks[1]
    t.near(rank.peak_allocated, allocated, 0.002, model)
    t.near(rank.peak_reserved, reserved, 0.02, model)
  end
  check("llama-3.1-8b", "", {
    "--dtype bfloat16 --bf16 --cut_cross_entropy --gradient_checkpointing",
    "--seq 4096 --per_device_train_batch_size 2",
  }, 12978749440, 14621343744)
  check("llama-3.2-3b", "", {
    "--dtype bfloat16 --chunked_cross_entropy --chunked_cross_entropy_num_chunks 4",
    "--seq 2048 --per_device_train_batch_size 3",
  }, 8642873856, 9680453632)
  local narrow = [[,"hidden_size":1024,"intermediate_size":2816,"vocab_size":40000,]]
    .. [["num_attention_heads":8,"num_key_value_heads":2]]
  check("qwen2.5-7b", narrow, {
    "--dtype float32 --bf16 --use_liger_kernel --gradient_checkpointing --optim ademamix",
    "--seq 1000 --per_device_train_batch_size 2 --do_eval --eval_examples 2",
  }, 2116790272, 2390753280)
end)

t.test("Liger says when it changes nothing", function()
  t.contains(notes_of("run train --model gpt2 --liger"), "Liger has no kernels for gpt2")
  local old = TRAINER .. "--use_liger_kernel --use_peft --torch 2.5 --transformers 4.46"
  t.contains(notes_of(old), "doesn't apply Liger to a model with adapters")
end)

t.test("a job that the libraries would refuse is refused", function()
  local liger = TRAINER .. "--use_liger_kernel --liger_kernel_config "
  for _, row in ipairs({
    { TRAIN .. "--quantize nf4", "needs LoRA adapters; --lora adds them" },
    { TRAINER .. "--load_in_4bit", "needs LoRA adapters; --use_peft adds them" },
    { TRAINER .. "--use_peft --load_in_4bit --load_in_8bit", "can't both be on" },
    { TRAIN .. "--lora 4 --quantize nf4 --world 2 --fsdp", "with --fsdp-config" },
    { TRAIN .. "--dora", "--dora needs --lora" },
    { TRAIN .. "--lora 4 --dora --lora-targets embed_tokens", "DoRA on an embedding" },
    { TRAIN .. "--lora 4 --quantize nf4 --lora-save mlp", "mlp is quantized" },
    { TRAIN .. "--lora 4 --quantize nf4 --quant-skip mlp --liger", "head can't be quantized" },
    { TRAIN .. "--liger-kernels rms", "rms_norm" },
    { "run train --model bert-base --loss cut", "needs a causal language model" },
    { "run train --model gpt2 --loss cut", "in bf16 or fp16" },
    { liger .. [['{"rpoe": false}']], "did you mean 'rope'" },
    { liger .. [['{"rope": 0}']], "'rope' must be true or false" },
    { liger .. [['{"cross_entropy": true}']], "needs fused_linear_cross_entropy to be false" },
    { liger .. "'[1]'", "must be JSON" },
    { TRAINER .. "--use_liger_kernel --cut_cross_entropy", "other loss" },
  }) do
    t.refused(t.oomsim(row[1]), row[2])
  end
end)

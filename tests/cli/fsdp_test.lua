-- FSDP's settings, and what follows from them by arithmetic. tests/fixtures/fsdp holds the requests
-- themselves against PyTorch.
local t = require("tests.harness")

local CONFIG = [[{"num_hidden_layers":2,"hidden_size":256,"intermediate_size":512,"vocab_size":512,
  "num_attention_heads":4,"num_key_value_heads":4,"head_dim":64}]]
local PARAMETERS = 2 * (4 * 256 * 256 + 3 * 256 * 512 + 2 * 256) + 2 * 512 * 256 + 256
local TRAIN = ("run train --model llama-3-8b --config '%s' --seq 64 --world 4 "):format(CONFIG)
local TRAINER = ("run trainer --model_name_or_path llama-3-8b --config '%s' "):format(CONFIG)
  .. "--seq 64 --world 4 --bf16 "
local OLD = "--torch 2.10 --transformers 4.57 "

local function config(version, keys)
  local text = [[{"fsdp_version":%d,"fsdp_auto_wrap_policy":"TRANSFORMER_BASED_WRAP"%s}]]
  return t.quote(text:format(version, keys or ""))
end

local function notes_of(command)
  return table.concat(t.json(command).notes, " ")
end

local function state_of(command)
  return t.json(command).ranks[1].peak.categories.optimizer_state
end

t.test("mixed precision makes the shards of bf16 weights fp32, in both versions", function()
  for version = 1, 2 do
    local job = TRAIN .. "--dtype bfloat16 --fsdp-config " .. config(version)
    t.near(state_of(job), 2 * 2 * PARAMETERS / 4, 0.01, "without")
    t.near(state_of(job .. " --precision bf16"), 2 * 4 * PARAMETERS / 4, 0.01, "with")
  end
end)

t.test("hybrid sharding divides the state by the GPUs of one copy", function()
  local first = config(1, ',"fsdp_sharding_strategy":"HYBRID_SHARD"') .. " --gpus-per-node 2"
  for _, flags in ipairs({ first, config(2, ',"dp_shard_size":2') }) do
    t.near(state_of(TRAIN .. "--fsdp-config " .. flags), 2 * 4 * PARAMETERS / 2, 0.01, flags)
  end
end)

t.test("offloading moves the shards, their gradients and the state to the host", function()
  for version = 1, 2 do
    local offloading = config(version, ',"fsdp_offload_params":true')
    local result = t.json(TRAIN .. "--fsdp-config " .. offloading)
    t.equal(result.ranks[1].peak.categories.optimizer_state or 0, 0, "the state on the GPU")
    t.equal(result.host_memory.per_rank, 4 * 4 * PARAMETERS // 4, "on the host")
  end
end)

t.test("accumulation keeps whole gradients, unless each batch is synchronized", function()
  local job = TRAINER .. "--fsdp true --gradient_accumulation_steps 3 "
  local syncing =
    [[--accelerator_config '{"gradient_accumulation_kwargs":{"sync_each_batch":true}}']]
  local function alive_in_forward(flags)
    t.json(job .. flags .. " --trace " .. t.path("t.jsonl"))
    local trace = t.read(t.path("t.jsonl"))
    return tonumber(trace:match('"name":"batch 2 forward","seen":{"allocated":(%d+)'))
  end
  local whole, shards = 2 * PARAMETERS, 4 * PARAMETERS / 4
  t.near(alive_in_forward("") - alive_in_forward(syncing), whole - shards, 0.02)
end)

t.test("plain --fsdp says that autocast has no mixed-precision policy", function()
  t.contains(notes_of(TRAIN .. "--fsdp --precision bf16"), "no mixed-precision policy")
  t.equal(notes_of(TRAIN .. "--fsdp"):find("mixed-precision", 1, true), nil)
end)

t.test("a setting that the libraries pass over is named", function()
  local unread = [[--fsdp full_shard --fsdp_config '{"version": 2}']]
  t.contains(notes_of(TRAINER .. OLD .. unread), "doesn't read 'version'")
  local overruled = [[--fsdp shard_grad_op --fsdp_config '{"version": 1}']]
  t.contains(notes_of(TRAINER .. overruled), "ignores SHARD_GRAD_OP")
end)

for _, case in ipairs({
  { "--fsdp full_shrad", "unknown word 'full_shrad'", "full_shard" },
  { "--fsdp hybrid_shard", "only in FSDP 1" },
  { OLD .. "--fsdp true", "needs a strategy" },
  { [[--fsdp true --fsdp_config '{"backward_prefech": 1}']], "unknown key", "backward_prefetch" },
  { [[--fsdp true --fsdp_config '{"cpu_offload": "often"}']], "'cpu_offload' must be true or" },
  { [[--fsdp true --fsdp_config '{"ignored_modules": "x"}']], "isn't modelled" },
  { [[--fsdp true --fsdp_config '{"transformer_layer_cls_to_wrap": "Conv"}']], "wrapping Conv" },
  { "--fsdp true --fsdp_config missing.json", "missing.json" },
  { "--fsdp true --fsdp_config '{\"version\": '", "--fsdp_config" },
  {
    "--fsdp true --model_name_or_path t5-small --config {} --do_eval --predict_with_generate",
    "generation",
  },
  { "--fsdp true --world 1", "give their number" },
  { "--accelerate_fsdp_config " .. config(2, ',"dp_shard_size":3'), "doesn't divide the 4" },
  { OLD .. "--fsdp full_shard --use_peft --load_in_4bit", "can't flatten", "quant_storage" },
  {
    "--freeze mlp --accelerate_fsdp_config " .. config(1, ',"fsdp_use_orig_params":false'),
    "needs use_orig_params",
  },
  {
    [[--fsdp true --fsdp_config '{"activation_checkpointing": true}' --gradient_checkpointing]],
    "can't both be on",
  },
}) do
  t.test("FSDP refuses " .. case[1], function()
    t.refused(t.oomsim(TRAINER .. case[1]), table.unpack(case, 2))
  end)
end

t.test("the short cuts change nothing, with evaluation, accumulation and prefetching", function()
  local job = TRAIN .. "--precision bf16 --lora 4 --seq uniform:8,96 --steps 5 --accumulate 2 "
    .. "--eval-steps 1 --eval-every 2 --world 2 --fsdp-config "
  local prefetching = ',"fsdp_forward_prefetch":true,"fsdp_backward_prefetch":"BACKWARD_PRE"'
  for _, flags in ipairs({ config(1, prefetching) .. " --checkpointing", config(2) }) do
    local short, long = t.json(job .. flags), t.json(job .. flags .. " --long-way")
    for rank = 1, 2 do
      t.equal(short.ranks[rank].peak_allocated, long.ranks[rank].peak_allocated, flags)
      t.equal(short.ranks[rank].peak_reserved, long.ranks[rank].peak_reserved, flags)
    end
  end
end)

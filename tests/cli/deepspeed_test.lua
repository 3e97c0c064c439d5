-- DeepSpeed's options, its ds_config and the host's memory. tests/fixtures/deepspeed/ holds its
-- requests to those of the real library.
local t = require("tests.harness")

local CONFIG = '{"num_hidden_layers": 2, "hidden_size": 256, "intermediate_size": 512, '
  .. '"num_attention_heads": 4, "num_key_value_heads": 4, "head_dim": 64, "vocab_size": 1000}'
local SMALL_T5 = t.quote('{"num_layers": 1, "num_decoder_layers": 1}')
local PARAMETERS = 2 * 1000 * 256 + 2 * (4 * 256 * 256 + 3 * 256 * 512 + 2 * 256) + 256
local JOB = ("run train --model llama-3-8b --config '%s' --precision bf16 --seq 64 "):format(CONFIG)

local function with_config(text, flags)
  return ("%s --deepspeed %s %s"):format(JOB, t.quote(t.write("ds.json", text)), flags or "")
end

local function notes_of(command)
  return table.concat(t.json(command).notes, " ")
end

t.test("--zero gives what the ds_config in its note gives", function()
  local short = t.json(JOB .. "--world 4 --zero 3 --offload all")
  local stated = table.concat(short.notes, " "):match("this ds_config is assumed: (%b{})")
  local long = t.json(("%s --world 4 --deepspeed %s"):format(JOB, t.quote(stated)))
  t.equal(long.ranks[1].peak_reserved, short.ranks[1].peak_reserved)
  t.equal(long.ranks[1].peak_allocated, short.ranks[1].peak_allocated)
  t.equal(long.host_memory.per_node, short.host_memory.per_node)
end)

t.test("a bad ds_config is refused with its file, its key and the cause", function()
  for text, wanted in pairs({
    ['{"zero_optimization": {\n"stage": 2,}}'] = "line 2",
    ["[1]"] = "must be a JSON object",
    ['{"zero_optimization": true}'] = "'zero_optimization' must be a JSON object",
    ['{"zero_optimization": {"stage": 4}}'] = "must be 0, 1, 2 or 3",
    ['{"zero_optimization": {"stage": 1.5}}'] = "'zero_optimization.stage' must be a whole number",
    ['{"zero_optimization": {"stage": "auto"}}'] = 'can\'t be "auto"',
    ['{"zero_optimization": {"overlap_com": true}}'] = "mean 'zero_optimization.overlap_comm'",
    ['{"zero_optimization": {"overlap_comm": 1}}'] = "must be true or false",
    ['{"zero_optimization": {"reduce_bucket_size": 0}}'] = "must be above 0",
    ['{"zero_optimization": {"offload_param": {"device": "disk"}}}'] = "none, cpu or nvme",
    ['{"zero_optimization": {"zero_hpz_partition_size": 8}}'] = "isn't modelled",
    ['{"zero_optimization": {"offload_optimizer": {"ratio": 0}}}'] = "isn't modelled",
    ['{"torch_autocast": {"enabled": true}}'] = "'torch_autocast' changes memory",
    ['{"optimizer": {"type": "Lamb"}}'] = "only Adam and AdamW",
    ['{"communication_data_type": "int8"}'] = "must be fp16, bf16 or fp32",
    ['{"train_micro_batch_size_per_gpu": 16}'] = "is 16, but the options make it 4",
    ['{"fp16": {"enabled": true}}'] = "change --precision",
  }) do
    t.refused(t.oomsim(with_config(text)), "ds.json", wanted)
  end
  t.refused(t.oomsim(JOB .. "--deepspeed missing.json"), "--deepspeed", "missing.json")
end)

t.test("options that contradict each other are refused", function()
  t.refused(t.oomsim(JOB .. "--offload optimizer"), "goes with --zero")
  t.refused(t.oomsim(JOB .. "--zero 2 --offload all"), "needs --zero 3")
  t.refused(t.oomsim(JOB .. "--zero 2 --deepspeed '{}'"), "can't go with --deepspeed")
  t.refused(t.oomsim(JOB .. "--zero 2 --world 2 --fsdp"), "--fsdp")
end)

t.test("a key that isn't simulated is named, unless it is off or harmless", function()
  local notes = notes_of(with_config([[{"fp_16": {}, "steps_per_print": 5,
    "amp": {"enabled": false}, "activation_checkpointing": {"partition_activations": true},
    "zero_optimization": {"stage": 2, "offload_param": {"device": "cpu"}}}]]))
  t.contains(notes, "'fp_16' isn't known, and is left out; did you mean 'fp16'?")
  t.contains(notes, "'activation_checkpointing' applies only")
  t.contains(notes, "'offload_param' does nothing at stage 2")
  t.equal(notes:find("steps_per_print") or notes:find("amp"), nil)
end)

t.test('"auto" makes the bucket as large as the square of the width', function()
  local result = t.json(with_config([[{"bf16": {"enabled": "auto"},
    "zero_optimization": {"stage": 3, "reduce_bucket_size": "auto"}}]]))
  t.equal(result.ranks[1].peak.categories.ddp_buckets, 2 * 256 * 256)
end)

t.test("without a bf16 section, zero.Init makes fp32 weights, and the result says so", function()
  t.contains(notes_of(with_config('{"zero_optimization": {"stage": 3}}')), "no 'bf16' section")
end)

t.test("the host holds a share of the masters, the moments and the gradients", function()
  local command = JOB .. "--zero 3 --offload all --world 16"
  local memory = t.json(command).host_memory
  t.equal(memory.parts["optimizer state"], 12 * PARAMETERS // 16)
  t.equal(memory.parts.gradients, (4 + 2) * PARAMETERS // 16)
  t.equal(memory.parts.parameters, 2 * PARAMETERS // 16)
  t.equal(memory.per_node, 8 * 20 * PARAMETERS // 16)
  t.equal(t.json(command .. " --gpus-per-node 4").host_memory.per_node, memory.per_node // 2)
  t.contains(t.oomsim(command).out, "of CPU memory on each node. Each of its 8 ranks keeps:")
  t.equal(t.json(JOB .. "--zero 3 --world 16").host_memory, nil)
end)

t.test("a step that fp16 skips makes no optimizer state", function()
  for stage = 1, 3 do
    local command = JOB .. "--precision fp16 --world 2 --steps 1 --zero " .. stage
    local function left(flags)
      return t.json(command .. flags).ranks[1].allocated
    end
    t.near(left("") - left(" --skipped-steps 1"), 8 * PARAMETERS / 2, 0.01)
  end
end)

t.test("the short cuts give the long way's trace", function()
  for _, flags in ipairs({
    "--zero 0 --accumulate 2",
    "--zero 1 --accumulate 2",
    "--zero 2 --accumulate 3 --offload optimizer",
    "--zero 3 --eval-steps 2 --eval-every 3",
    "--zero 3 --offload all --lora 8 --checkpointing --reentrant",
    "--zero 3 --dpo --lora 8",
    "--zero 3 --eval-steps 2 --eval-every 2 --generate 3 --model t5-small --config " .. SMALL_T5,
    "--zero 3 --dpo --dpo-loss logits",
  }) do
    local command = JOB .. "--world 2 --steps 7 --seq uniform:16,64 " .. flags
    t.equal(t.trace(command) == t.trace(command .. " --long-way"), true, flags)
  end
end)

t.test("a few recordings serve a long run of ZeRO-3 with varying lengths", function()
  local scenario = t.write(
    "counted.lua",
    [[
    local embedding = require("torch").nn.Embedding
    local forward = embedding.forward
    function embedding.forward(...)
      print("ran")
      return forward(...)
    end
    return { extends = "trainer" }]]
  )
  local flags = "--model_name_or_path llama-3-8b --bf16 --zero 3 --world 2 --max_steps 1000 "
    .. "--per_device_train_batch_size 2 --lengths uniform:64,1024 --gradient_checkpointing"
  local ran = t.oomsim(("run %s --config '%s' %s"):format(scenario, CONFIG, flags))
  local runs = select(2, ran.err:gsub("ran\n", ""))
  t.equal(ran.status == 0 and runs > 0 and runs <= 60, true, runs .. " recordings")
end)

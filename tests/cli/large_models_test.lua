-- The Llama family, and what makes it fit: checkpointing, LoRA, flash attention and FSDP. Their
-- requests are held against the recordings in tests/fixtures by tests/conformance.
local t = require("tests.harness")

local TINY = "run train --model llama-3-8b --seq 100 --config "
  .. [['{"num_hidden_layers":3,"hidden_size":512,"intermediate_size":1024,"vocab_size":999}' ]]

-- Runs the body of a scenario, which states a fault with `assert`.
local function run_script(body, ranks)
  local text = ([[
    local sim, torch = require("sim"), require("torch")
    local nn = torch.nn
    return { ranks = %d, run = function() %s end }
  ]]):format(ranks or 1, body)
  return "run " .. t.quote(t.write("script.lua", text))
end

t.test("the presets have their published numbers of parameters", function()
  t.json(run_script([[
    for _, row in ipairs({
      { "tinyllama-1.1b", 1100048384 },
      { "llama-2-7b", 6738415616 },
      { "llama-2-13b", 13015864320 },
      { "llama-2-70b", 68976648192 },
      { "llama-3.2-1b", 1235814400 },
      { "llama-3.2-3b", 3212749824 },
      { "meta-llama/Llama-3.1-8B", 8030261248 },
      { "llama-3-70b", 70553706496 },
      { "llama-3.1-405b", 405853388800 },
      { "mistral-7b", 7241732096 },
      { "mistral-7b-v0.3", 7248023552 },
      { "qwen2.5-0.5b", 494032768 },
      { "qwen2.5-1.5b", 1543714304 },
      { "qwen2.5-3b", 3085938688 },
      { "qwen2.5-7b", 7615616512 },
      { "qwen2.5-14b", 14770033664 },
      { "qwen2.5-32b", 32763876352 },
      { "qwen2.5-72b", 72706203648 },
      { "qwen3-0.6b", 596049920 },
      { "qwen3-1.7b", 1720574976 },
      { "qwen3-4b", 4022468096 },
      { "qwen3-8b", 8190735360 },
      { "qwen3-14b", 14768307200 },
      { "qwen3-32b", 32762123264 },
      { "qwen3-30b-a3b", 30532122624 },
      { "qwen3-235b-a22b", 235093634560 },
      { "mixtral-8x7b", 46702792704 },
      { "mixtral-8x22b", 140620634112 },
      { "mistral-nemo-12b", 12247782400 },
      { "mistral-small-24b", 23572403200 },
      { "yi-34b", 34388917248 },
      { "gemma-2-2b", 2614341888 },
      { "gemma-2-9b", 9241705984 },
      { "gemma-2-27b", 27227128320 },
      { "gemma-3-270m", 268098176 },
      { "gemma-3-1b", 999885952 },
      { "gemma-3-4b", 4300079472 },
      { "gemma-3-12b", 12187325040 },
      { "gemma-3-27b", 27432406640 },
      { "phi-3-mini", 3821079552 },
      { "phi-3-medium", 13960238080 },
      { "phi-4-mini", 3836021760 },
      { "phi-4", 14659507200 },
      { "pythia-160m", 162322944 },
      { "pythia-12b", 11846072320 },
      { "gpt-neox-20b", 20554567680 },
      { "opt-125m", 125239296 },
      { "opt-350m", 331196416 },
      { "opt-6.7b", 6658473984 },
      { "xlm-roberta-base", 278295186 },
      { "distilbert-base", 66985530 },
      { "smollm2-135m", 134515008 },
    }) do
      local count, network = 0, require("networks").build({ model = row[1], config = "{}" })
      for _, parameter in ipairs(network:parameters()) do
        count = count + parameter:numel()
      end
      assert(count == row[2], row[1] .. " has " .. count)
    end
    sim.alloc(1)
  ]]))
end)

-- Eight blocks of four tanh, on 16 MiB. Each tanh saves its output.
local function peak_of_chain(call)
  local result = t.json(run_script(([[
    local x = torch.empty({ 4 << 20 }):requires_grad_()
    local function block(y) return y:tanh():tanh():tanh():tanh() end
    for _ = 1, 8 do x = %s end
    x:sum():backward()
  ]]):format(call)))
  return result.ranks[1].peak_allocated // (16 * t.MiB)
end

t.test("torch.checkpoint keeps only the input of each block", function()
  t.equal(peak_of_chain("block(x)"), 33, "32 outputs and a gradient")
  -- Seven earlier inputs and the last block's own, its four outputs again, the result, a gradient.
  t.equal(peak_of_chain("torch.checkpoint(block, x)") <= 14, true, "not reentrant")
  t.equal(peak_of_chain("torch.checkpoint({ use_reentrant = true }, block, x)") <= 15, true)
end)

t.test("torch.fully_shard gives each rank a piece of each parameter, rounded up", function()
  t.json(run_script(
    [[
    local Layer = nn.module(nn.Linear)
    Layer.is_layer = true
    local model = torch.fully_shard(nn.Sequential({ Layer(64, 10), Layer(10, 6) }))
    model(torch.input({ 2, 64 })):sum():backward()
    for i, count in ipairs({ 3 * 64, 3, 2 * 10, 2 }) do
      local shard = model:parameters()[i]
      assert(shard:numel() == count and shard.grad:numel() == count, shard.name)
    end
  ]],
    4
  ))
end)

t.test("replayed parts give the same trace as the long way", function()
  for _, flags in ipairs({
    "--fsdp --world 3 --accumulate 2 --eval-steps 2 --eval-every 2",
    "--fsdp --world 2 --checkpointing --reentrant true --lora 4 --precision fp16",
    "--checkpointing --attention flash --precision bf16 --mask --world 2 --leak graph",
  }) do
    local run = TINY .. "--steps 6 " .. flags
    t.equal(t.trace(run) == t.trace(run .. " --long-way"), true, flags)
  end
end)

t.test("flash attention keeps no scores, and unpadding says what it assumes", function()
  local function peak(flags)
    return t.json(TINY .. "--seq 4096 --batch 1 --precision bf16 " .. flags).ranks[1].peak_allocated
  end
  local scores_of_a_layer = 32 * 4096 * 4096 * 2
  t.equal(peak("--attention flash --mask") < scores_of_a_layer, true, "flash")
  t.equal(peak("--attention eager") > 3 * scores_of_a_layer, true, "eager")
  t.contains(t.oomsim(TINY .. "--attention flash --precision bf16 --mask").out, "almost no padding")
end)

t.test("what can't run is refused with its cause", function()
  for _, row in ipairs({
    { "--attention flash", "fp16 or bf16, not float32" },
    { "--attention flash --precision fp16 --gpu t4", "Ampere" },
    { "--model t5-small --config {} --attention flash", "has no flash attention" },
    { "--fsdp", "give their number" },
    { "--fsdp --world 2 --torch 1.10", "needs PyTorch 2" },
    { "--checkpointing --reentrant false --torch 1.10", "needs PyTorch 2" },
    { "--lora 8 --lora-targets query", "down_proj, gate_proj" },
    { "--lora 8 --lora-targets mlp", "model.layers.0.mlp isn't a linear layer" },
    { [[--config '{"num_key_value_heads":5}']], "isn't a multiple" },
    { [[--config '{"head_dim":7}']], "head_dim is 7" },
    { [[--config '{"head_dim":true}']], "'head_dim' must be" },
  }) do
    t.refused(t.oomsim(TINY .. row[1]), row[2])
  end
  t.refused(t.oomsim(run_script("torch.checkpoint(1)")), "a function or a module")
  local on_gpu = run_script("torch.fully_shard(nn.Linear(2, 2):cuda())", 2)
  t.refused(t.oomsim(on_gpu), "don't call cuda() first")
end)

-- The `trainer` scenario. tests/fixtures/trainer/ holds it to recordings, request by request.
local t = require("tests.harness")

local GiB = 1024 * t.MiB
local OLD = " --torch 2.10 --transformers 4.57 --gpu h200 "
local TINY = [[ trainer --config '{"n_layer":1,"n_embd":64,"n_head":2,"vocab_size":500}' ]]

local function peak(line)
  return t.json("run trainer " .. line).ranks[1].peak_allocated
end

local function notes(line)
  return table.concat(t.json(line).notes, " ")
end

local function lengths_file(lengths)
  return " --lengths " .. t.quote(t.write("lengths.txt", table.concat(lengths, "\n"))) .. " "
end

-- The figures in these three tests were recorded from the real Trainer.
t.test("the default optimizer is fused from PyTorch 2.8 on", function()
  local llama = "--model_name_or_path llama-3-8b --dtype bfloat16 --batch 1 --seq 128"
  t.near(peak(llama .. OLD), 59.9 * GiB, 0.002)
  t.near(peak(llama .. OLD .. "--torch 2.5"), 74.9 * GiB, 0.002)
end)

t.test("fp32 attention with grouped heads takes the kernel that keeps its scores", function()
  t.near(peak("--model_name_or_path qwen2.5-0.5b --batch 1 --seq 2048" .. OLD), 19.5 * GiB, 0.005)
end)

t.test("under autocast, the logits are gathered in fp32", function()
  local job = "--bf16 --seq 1024 --do_eval --compute-metrics logits --eval-examples 64"
  t.near(peak(job .. OLD), 26.0 * GiB, 0.002)
end)

t.test("it defaults to the newest releases, and says so", function()
  local result = t.json("run" .. TINY)
  t.equal(result.torch, "2.16")
  t.contains(table.concat(result.notes, " "), "Assumes PyTorch 2.16 and transformers 5.27")
  assert(not notes("run" .. TINY .. OLD):find("Assumes PyTorch"))
  t.contains(notes("run" .. TINY .. "--torch 2.1"), "transformers 4.46")
end)

t.test("transformers 5 loads the checkpoint's dtype, and 4 loads float32", function()
  local job = [[run trainer --model_name_or_path qwen2.5-0.5b --config '{"num_hidden_layers":1}']]
  t.equal(t.json(job).options.dtype, "bfloat16")
  t.equal(t.json(job .. OLD).options.dtype, "float32")
  t.equal(t.json(job .. OLD .. "--dtype auto").options.dtype, "bfloat16")
end)

t.test("a file of lengths is run for the job's epochs", function()
  local lengths = {}
  for i = 1, 21 do
    lengths[i] = 10 + i
  end
  local job = "run" .. TINY .. lengths_file(lengths) .. "--batch 2 --gradient_accumulation_steps 4 "
  t.equal(t.json(job).steps, 9)
  t.equal(t.json(job .. "--torch 2.5 --transformers 4.46").steps, 6)
  t.equal(t.json(job .. "--num_train_epochs 0.5").steps, 2)
  t.equal(t.json(job .. "--world 2 --dataloader_drop_last").steps, 6)
  t.equal(t.json(job .. "--max_steps 20").steps, 20)
  t.contains(notes(job .. "--steps 4"), "only the first 4 of the job's 9 steps")
end)

t.test("the examples come in the order of torch.randperm", function()
  -- torch.randperm(10, generator=torch.Generator().manual_seed(42)) is 2 6 1 8 4 5 0 9 3 7.
  for position, example in ipairs({ 2, 6, 1, 8, 4, 5, 0, 9, 3, 7 }) do
    local lengths = { 8, 8, 8, 8, 8, 8, 8, 8, 8, 8 }
    lengths[example + 1] = 1024
    local job = "run" .. TINY .. lengths_file(lengths) .. "--batch 1 --num_train_epochs 1"
    t.equal(t.json(job).ranks[1].peak.step, position)
  end
end)

t.test("the short cuts change nothing", function()
  for _, options in ipairs({
    "--seq 40,70,33 --max_steps 50 --gradient_accumulation_steps 2 --torch_empty_cache_steps 4",
    "--lengths uniform:5,90 --examples 50 --world 3 --batch 4 --bf16 --group_by_length",
    "--lengths uniform:5,90 --examples 30 --world 2 --eval_strategy epoch --eval_on_start "
      .. "--compute-metrics logits --fp16 --skipped-steps 2",
  }) do
    local line = "run" .. TINY .. options .. " --json"
    t.equal(t.oomsim(line).out, t.oomsim(line .. " --long-way").out, options)
  end
end)

t.test("jobs that the real libraries reject are refused", function()
  t.refused(t.oomsim("run" .. TINY .. "--dtype float16 --fp16"), "GradScaler")
  local lora = "--use_peft --gradient_checkpointing --world 2"
  t.refused(t.oomsim("run" .. TINY .. OLD .. lora), "--ddp_find_unused_parameters to false")
  t.refused(t.oomsim("run" .. TINY .. "--bf16 --fp16"), "--bf16 and --fp16")
  t.refused(t.oomsim("run" .. TINY .. "--optim adamw_hf"), "adamw_hf")
  t.refused(t.oomsim("run" .. TINY .. "--seq 5 --lengths uniform:1,9"), "only one")
end)

t.test("train has 16-bit weights under autocast", function()
  local job = [[run train --config '{"n_layer":1}' --precision bf16 --seq 8]]
  local function weights(line)
    return t.json(line).ranks[1].peak.categories.parameters
  end
  t.near(weights(job .. " --dtype bfloat16"), weights(job) / 2, 0.02)
  t.refused(t.oomsim(job .. " --precision bf16-true --dtype float32"), "--dtype float32")
end)

t.test("a failing job says what the whole of it needs", function()
  local job = "train --model llama-3-8b --precision bf16 --batch 2 --seq 4096 --gpu h100"
  local failed, roomy = t.json("run " .. job), t.json("run " .. job .. " --capacity 400GiB")
  t.near(failed.job_demand.bytes, roomy.ranks[1].peak_allocated, 0.0001)
  t.equal(failed.job_demand.step, 2)
  assert(failed.oom.demand < failed.job_demand.bytes * 0.9)
  t.contains(t.oomsim("run " .. job).out:gsub("\n", " "), "The whole job needs at least")
end)

t.test("a long job that fails at once is followed only so far", function()
  local job = "run" .. TINY .. "--seq 64,900 --max_steps 900000 --capacity 20MiB --json"
  t.equal(t.decode(t.oomsim(job).out).job_demand.complete, false)
end)

local TRAIN = [[ train --config '{"n_layer":1,"n_embd":64,"n_head":2}' ]]

t.test("fit sees every example of a file, and run says when it doesn't", function()
  local lengths = {}
  for i = 1, 200 do
    lengths[i] = i == 150 and 1024 or 16
  end
  local data = lengths_file(lengths) .. "--sampler sequential --capacity 2GiB"
  local largest = t.json("fit" .. TRAIN .. data .. " --around 0").largest
  local too_large = ("run%s%s --batch %d"):format(TRAIN, data, largest + 1)
  t.equal(t.oomsim(too_large).status, 0)
  t.equal(t.oomsim(too_large .. " --epochs 1").status, 1)
  t.contains(notes("run" .. TRAIN .. data), "cover only 12 of the 200 examples")
end)

t.test("fit ends at the batch that holds the whole data set", function()
  for _, scenario in ipairs({ TRAIN, TINY }) do
    local job = "fit" .. scenario .. lengths_file({ 120, 480, 33, 900 })
    t.equal(t.json(job).largest, 4)
    t.contains(t.oomsim(job).out, "All the 4 examples fit in one batch")
  end
end)

t.test("--skipped-steps without fp16 isn't passed over", function()
  t.contains(notes("run" .. TRAIN .. "--skipped-steps 1"), "--skipped-steps")
  t.contains(notes("run" .. TINY .. "--skipped-steps 1"), "--skipped-steps")
end)

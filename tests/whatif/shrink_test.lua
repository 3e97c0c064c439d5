-- oomsim shrink, and --shapes. tests/conformance/delayed_ooms.py shrinks longer runs.
local t = require("tests.harness")
local MiB = t.MiB

local LLAMA = [[{"model_type":"llama","num_hidden_layers":1,"hidden_size":128,
  "intermediate_size":256,"num_attention_heads":2,"vocab_size":8000}]]
local LENGTHS = " --lengths lognormal:80,0.4 "

local function train(flags)
  return ("train --model %s %s"):format(t.write("tiny.json", LLAMA), flags)
end

local function trainer(flags)
  return ("trainer --model_name_or_path %s %s"):format(t.write("tiny.json", LLAMA), flags)
end

-- The job on a card that its largest step just fits, or a little less.
local function on_tight_card(job)
  local peak = 0
  for _, rank in ipairs(t.json("run " .. job).ranks) do
    peak = math.max(peak, rank.peak_allocated)
  end
  return ("%s --capacity %d"):format(job, peak // MiB * MiB)
end

-- `check` runs the file, and the file without each batch that isn't needed alone.
local function shrinks(job)
  local path, oom = t.path("shrunk.lua"), t.json("run " .. job).oom
  local answer, status = t.json(("shrink %s --out %s"):format(job, path))
  t.equal(status, 0, job)
  t.equal(t.read(path), answer.scenario)
  local again = t.json("run " .. path).oom
  t.equal(again.cause, oom.cause, job)
  t.equal(again.batch, oom.batch, job)
  t.equal(t.oomsim("check " .. path).status, 0, job)
  return answer, oom
end

t.test("the demo shrinks to at most three batches, and fits without any one", function()
  local answer = shrinks("lessons/06-lengths")
  assert(#answer.batches <= 3 and answer.each_is_needed and answer.complete)
  for left_out in ipairs(answer.batches) do
    local lengths = {}
    for i, batch in ipairs(answer.batches) do
      lengths[#lengths + 1] = i ~= left_out and batch.shape:match("^8x(%d+)$") or nil
    end
    local line = "run lessons/06-lengths --seq %s --steps %d"
    t.equal(t.oomsim(line:format(table.concat(lengths, ","), #lengths)).status, 0)
  end
end)

t.test("seeded delayed OOMs shrink, with accumulation and ranks that differ", function()
  for seed, job in ipairs({
    train("--steps 150"),
    train("--steps 100 --world 2 --accumulate 2 --empty-cache-every 7"),
    trainer("--max_steps 100 --world 2 --gradient_accumulation_steps 3"),
    trainer("--max_steps 100 --padding-free --bf16 --attn_implementation flash_attention_2"),
  }) do
    local answer, oom = shrinks(on_tight_card(job .. LENGTHS .. "--seed " .. seed))
    assert(oom.step > 5 and #answer.batches <= 4, job)
    assert(not answer.scenario:find("lognormal"))
  end
end)

t.test("an OOM in evaluation shrinks", function()
  for _, job in ipairs({
    train("--batch 1 --steps 30 --eval-steps 4 --eval-every 20 --eval-batch 32"),
    trainer("--per_device_train_batch_size 1 --max_steps 30 --eval_strategy steps --eval_steps 20"),
  }) do
    local answer = shrinks(on_tight_card(job .. LENGTHS))
    t.equal(answer.original.step, 20, job)
    t.equal(answer.shrunk.phase, "eval")
    assert(#answer.batches <= 2)
  end
end)

t.test("a job file shrinks to a scenario that needs neither it nor its lengths", function()
  local lengths = {}
  for i = 1, 200 do
    lengths[i] = i == 150 and 400 or 20 + i * 37 % 90
  end
  local model, data = t.write("tiny.json", LLAMA), t.write("tokens", table.concat(lengths, "\n"))
  for _, lines in ipairs({
    "model_name_or_path: %s\ndataset_name: data\nuse_peft: true\nper_device_train_batch_size: 2\n",
    "model_name_or_path: %s\nstage: sft\ndo_train: true\nper_device_train_batch_size: 2\n",
    "base_model: %s\nmicro_batch_size: 2\nsequence_len: 512\nval_set_size: 0\n",
  }) do
    local job = t.write("job.yaml", lines:format(model))
    local answer = shrinks(on_tight_card(job .. " --lengths " .. data))
    assert(not answer.scenario:find("tokens\"") and not answer.scenario:find("job.yaml\","))
  end
end)

local LEARNED = [[
local learned = require("training.learned")
return learned.scenario({
  dimensions = {
    { "batch", default = 4, least = 1, most = 8 }, { "seq", default = 64, least = 1, most = 999 },
  },
  first_steps = { { { "setup" }, { "evaluate" }, { "train", 2 }, { "update" } } },
  steady_step = { { "train", 2 }, { "update" } },
  setup = function() learned.keep("weight", 30000000, "parameters") end,
  evaluate = function(batch, seq) learned.new("logits", 9000 * batch * seq, "temporaries") end,
  train = function(batch, seq)
    learned.new("hidden", 30000 * batch * seq, "activations")
    learned.new("scores", 300 * batch * seq * seq, "activations")
  end,
  update = function() learned.scratch("step", 30000000, "temporaries") end,
})]]

t.test("a learned scenario shrinks, and so does one that extends it", function()
  t.write("learnt.lua", LEARNED)
  local own = t.write("own.lua", 'return { extends = "learnt", defaults = { batch = 6 } }')
  for _, path in ipairs({ t.path("learnt.lua"), own }) do
    local answer, oom = shrinks(on_tight_card(path .. LENGTHS .. "--steps 200"))
    assert(oom.step > 5 and #answer.batches <= 3)
  end
  t.refused(t.oomsim("shrink " .. own .. " --out " .. own), "the job reads this file")
  t.refused(t.oomsim("shrink " .. own .. " --out shrunk.lua"), "has to be in the same folder")
end)

t.test("a leak needs all its batches, which are written with a count", function()
  local answer, oom = shrinks(train("--seq 64 --leak outputs --steps 999 --capacity 1GiB"))
  t.equal(answer.shapes, ("4x64*%d;"):format(oom.step))
  assert(answer.trials < 40)
end)

t.test("the answer is the same on any threads, and the long way", function()
  local line = "shrink " .. on_tight_card(train("--steps 30 --world 2" .. LENGTHS))
  t.equal(t.oomsim(line .. " --threads 1 --long-way").out, t.oomsim(line .. " --threads 3").out)
end)

t.test("what can't be shrunk is refused, and no file is written", function()
  local out = " --out " .. t.path("none.lua")
  local fits = t.oomsim("shrink " .. train("--seq 8") .. out)
  t.equal(fits.status, 1)
  t.contains(fits.out:gsub("\n", " "), "There is no OOM to shrink.")
  t.refused(t.oomsim("shrink " .. train("--capacity 4MiB") .. out), "before its first batch")
  t.refused(t.oomsim("shrink tests/whatif/blocks.lua --batch 999"), "can't list its batches")
  t.oomsim("run tests/whatif/blocks.lua --trace " .. t.path("job.jsonl"))
  t.refused(t.oomsim("shrink " .. t.path("job.jsonl") .. out), "is a recording")
  assert(not t.exists(t.path("none.lua")))
end)

t.test("--shapes gives the events of the same batches from --seq", function()
  for _, job in ipairs({ train("--accumulate 2"), trainer("--gradient_accumulation_steps 2") }) do
    local batch = job:find("^trainer") and " --per_device_train_batch_size 3" or " --batch 3"
    local wanted = t.trace("run " .. job .. batch .. " --seq 9,9,9,9,40,7 --steps 3")
    for _, shapes in ipairs({ "3x9*4,3x40,3x7", "3x9,3x9*2; 3x40,3x7" }) do
      t.equal((t.trace(("run %s --shapes '%s'"):format(job, shapes))), wanted, shapes)
    end
  end
  local ranks = t.json("run " .. train("--world 2 --shapes 1x8/4x200")).ranks
  assert(ranks[2].peak_allocated > ranks[1].peak_allocated + 4 * 200 * 8000 * 4)
end)

t.test("a faulty --shapes is refused", function()
  for shapes, fault in pairs({
    ["8"] = "isn't a batch's size and length",
    ["8x9,,8x9"] = "isn't a batch's size and length",
    ["8x0"] = "has a number that isn't from 1",
    ["8x9r2"] = "has a 'r' that means nothing",
    ["8x9/8x9"] = "has batches for 2 ranks",
    ["8x9*0"] = "needs a count from 1",
    ["8x9*99999999"] = "takes at most",
  }) do
    t.refused(t.oomsim("run " .. train("--shapes '" .. shapes .. "'")), fault)
  end
end)

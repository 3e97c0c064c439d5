local t = require("tests.harness")
local MiB = t.MiB

local ADVISE = "advise tests/whatif/failing_job.lua "
local FRAGMENTED = ADVISE .. "--fragments --weights 10 "

local function names(entries)
  local list = {}
  for i, entry in ipairs(entries) do
    list[i] = table.concat(entry.names, "+")
  end
  return table.concat(list, " ")
end

t.test("a job that fits needs no remedy", function()
  local advice, status = t.json(ADVISE)
  t.equal(status, 0)
  t.equal(#advice.remedies, 0)
  t.contains(t.oomsim(ADVISE).out, "It needs no remedy")
end)

t.test("remedies come least invasive first, and only those whose options exist", function()
  local advice, status = t.json(ADVISE .. "--batch 8")
  t.equal(status, 0)
  t.equal(names(advice.remedies), "accumulation checkpointing adafactor")
  t.equal(names(advice.failed), "expandable_segments max_split_size_mb roundup_power2_divisions")
  t.equal(advice.unchanged.needs, 1100 * MiB)
  t.equal(advice.remedies[3].saved_allocated, 200 * MiB)
  t.equal(advice.remedies[3].spare, 100 * MiB)
end)

t.test("accumulation keeps the effective batch and the lengths of each step", function()
  local remedy = t.json(ADVISE .. "--batch 9 --accumulate 2 --seq 5,7").remedies[1]
  t.equal(remedy.options.batch, 3)
  t.equal(remedy.options.accumulate, 6)
  t.equal(remedy.options.seq, "5,5,5,7,7,7")
  t.equal(
    remedy.paste[1],
    "TrainingArguments(..., per_device_train_batch_size=3, gradient_accumulation_steps=6)"
  )
end)

t.test("an allocator remedy names the variable that every release reads", function()
  for line, paste in pairs({
    [""] = "export PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True",
    ["--torch 2.4"] = "export PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True",
    ["--torch 1.12"] = "export PYTORCH_CUDA_ALLOC_CONF=max_split_size_mb:512",
    ["--alloc-conf 'expandable_segments:False, roundup_power2_divisions:[1:2,>:64]'"] = "export "
      .. "PYTORCH_CUDA_ALLOC_CONF='roundup_power2_divisions:[1:2,>:64],expandable_segments:True'",
  }) do
    t.equal(t.json(FRAGMENTED .. line).remedies[1].paste[1], paste, line)
  end
  assert(not t.oomsim(FRAGMENTED .. "--torch 1.7").out:find("ALLOC_CONF"))
end)

t.test("expandable segments aren't advised for a log from Windows", function()
  local message = t.json((FRAGMENTED:gsub("^advise", "run"))).oom.message
  local function advice(path)
    local log = t.write("job.log", ('File "%s", line 3, in main\n%s'):format(path, message))
    return t.oomsim(FRAGMENTED .. "--like " .. t.quote(log)).out
  end
  t.contains(advice("/home/train.py"), "expandable_segments:True")
  t.contains(advice("C:\\work\\train.py"), "max_split_size_mb")
  assert(not advice("C:\\work\\train.py"):find("expandable"))
end)

t.test("a failure that only moves is no remedy", function()
  local advice, status = t.json(FRAGMENTED .. "--steps 5 --doomed 4")
  t.equal(status, 1)
  t.equal(#advice.remedies, 0)
  t.contains(t.oomsim(FRAGMENTED .. "--steps 5 --doomed 4").out, "expandable_segments (to step 4)")
end)

t.test("a layout remedy is tried once when the tensors alone don't fit", function()
  local counting = t.read("tests/whatif/failing_job.lua")
    :gsub("local function run%(options%)", "%0 print(options.alloc_conf)")
  local function tries(options)
    local ran = t.oomsim(("advise %s %s"):format(t.quote(t.write("job.lua", counting)), options))
    return select(2, ran.err:gsub("roundup_power2_divisions", ""))
  end
  t.equal(tries("--batch 8"), 1)
  t.equal(tries("--fragments --weights 10"), 4)
end)

t.test("pairs are tried when no remedy is enough, each at its mildest", function()
  local advice = t.json(ADVISE .. "--weights 400 --batch 12")
  t.equal(names(advice.remedies), "accumulation+adafactor checkpointing+adafactor")
  t.equal(advice.remedies[1].options.batch, 6)
end)

t.test("more are combined when no pair is enough", function()
  local advice = t.json(ADVISE .. "--weights 940 --batch 2")
  t.equal(names(advice.remedies), "accumulation+checkpointing+adafactor")
end)

t.test("when nothing works, advise says how far away the best is", function()
  local advice, status = t.json(ADVISE .. "--weights 1150")
  t.equal(status, 1)
  t.near(advice.closest.short_by, 200 * MiB, 0.1)
  t.contains(t.oomsim(ADVISE .. "--weights 1150").out, "No remedy is enough on this GPU.")
  t.equal(advice.hardware[1].options.gpu, "rtx4060")
end)

t.test("on a recording that ends at its OOM, advise doesn't promise the whole run", function()
  for _, format in ipairs({ "trace", "snapshot" }) do
    local file = t.path(format)
    t.oomsim({
      "run",
      "tests/whatif/failing_job.lua",
      "--fragments",
      "--weights=10",
      "--" .. format,
      file,
    })
    t.equal(names(t.json({ "advise", file }).remedies), "expandable_segments max_split_size_mb")
    t.contains(t.oomsim({ "advise", file }).out, "Remedies that get the job past the recorded OOM")
    local told = t.oomsim({ "fit", file }).out:gsub("\n", " ")
    t.contains(told, "only means that the job gets past that point")
  end
end)

t.test("advise's output doesn't depend on the threads", function()
  t.same_on_any_threads(ADVISE .. "--weights 400 --batch 12 --json")
end)

local SMALL = [[advise train --config '{"n_layer":1}' --seq 64 --capacity 2GiB ]]

local function by_name(advice)
  local remedies = {}
  for _, remedy in ipairs(advice.remedies) do
    remedies[remedy.names[1]] = remedy
  end
  return remedies
end

t.test("after a leak, a remedy that leaves it is marked as buying time", function()
  local remedies = by_name(t.json(SMALL .. "--leak outputs --steps 30"))
  t.equal(remedies.stop_leak.fails_later_at, nil)
  assert(remedies.length_cap.fails_later_at > 30)
end)

t.test("an OOM in evaluation gets its own remedies, and accumulation isn't one", function()
  local remedies = by_name(t.json(SMALL .. "--eval-steps 40 --eval-logits gpu"))
  t.equal(remedies.eval_logits.paste[1], "TrainingArguments(..., eval_accumulation_steps=1)")
  t.equal(remedies.accumulation, nil)
end)

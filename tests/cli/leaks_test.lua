-- Leaks in runs that fit. tests/conformance/delayed_ooms.py has larger ones.
local t = require("tests.harness")
local MiB = t.MiB

local CONFIG = [['{"n_layer":1,"n_embd":128,"n_head":2,"vocab_size":4000}']]
local TRAIN = "run train --config " .. CONFIG .. " "

local function holds_to_simulation(job, steps, basis)
  local result, status = t.json(job .. " --steps " .. steps)
  local simulated = t.json(job .. " --steps 10000000").oom.step
  t.equal(status, 0, job)
  t.equal(result.leak.basis, basis, job)
  t.near(result.leak.full_at_step, simulated, simulated // 100, job)
  return result.leak
end

t.test("the step at which a leak fills the card is within 1% of the simulated one", function()
  local job = TRAIN .. "--leak outputs --seq 64 --capacity 1GiB"
  t.equal(holds_to_simulation(job, 3, "repeated").sources[1].module, "lm_head")
  holds_to_simulation(TRAIN .. "--leak graph --seq 30,90,50 --capacity 1GiB", 9, "repeated")
  holds_to_simulation(TRAIN .. "--leak graph --seq uniform:9,99 --capacity 1GiB", 9, "simulated")
end)

local KEEPS = [[
local sim, torch = require("sim"), require("torch")
local function tensor(bytes)
  return torch.empty({ bytes // 4 })
end
return {
  options = {
    { "steps", "", default = 3 }, { "size", "", default = "3MiB", kind = "size" },
    { "how", "", default = "list" },
  },
  defaults = { capacity = "1GiB" },
  run = function(options)
    local cells = {}
    sim.steps(options.steps, function(step)
      local work = sim.alloc("100MiB", "work")
      if options.how == "list" then
        sim.keep(tensor(options.size))
      elseif options.how == "cat" then
        sim.set(cells, "all", tensor(options.size * step))
      elseif options.how == "window" then
        sim.set(cells, "at" .. step % 10, tensor(options.size))
      elseif options.how == "emptied" then
        sim.set(cells, "at" .. step % 300, tensor(options.size))
        for i = 0, step % 300 == 0 and 299 or -1 do
          sim.set(cells, "at" .. i, nil)
        end
      else
        tensor(options.size * step)
        sim.set(cells, "inputs", tensor(options.size * step))
      end
      sim.free(work)
    end)
  end,
}]]

t.test("a tensor that torch.cat replaces by a longer one is a leak", function()
  local job = "run " .. t.write("job.lua", KEEPS) .. " --how cat"
  t.equal(holds_to_simulation(job, 6, "repeated").per_step, 3 * MiB)
end)

t.test("a slow leak is extrapolated, with the waste in its segments", function()
  -- Two blocks of 768 KiB fill a segment of 2 MiB, so each step takes 1 MiB.
  local line = "run %s --size 768KiB --capacity 1000GiB"
  local leak = t.json(line:format(t.write("job.lua", KEEPS))).leak
  t.equal(leak.basis, "extrapolated")
  t.near(leak.full_at_step, 1000 * 1024 - 100, 1024)
end)

-- The script keeps the tensor after optimizer.step(), which is where a recorded step ends.
local function recording(steps)
  local lines = { '{"trace":1,"torch":"2.10","capacity":1073741824,"outside":0}' }
  local alloc = '{"op":"alloc","id":%d,"size":%d,"label":"%s","source":"train.py:%d",'
    .. '"category":"activations"}'
  for step = 1, steps do
    if step > 1 then
      lines[#lines + 1] = alloc:format(2 * step + 1, 12 * MiB, "softmax", 12)
    end
    lines[#lines + 1] = alloc:format(2 * step, 100 * MiB, "mm", 11)
    lines[#lines + 1] = ('{"op":"free","id":%d}'):format(2 * step)
    lines[#lines + 1] = ('{"op":"mark","name":"step %d optimizer"}'):format(step)
  end
  return t.write(steps .. ".jsonl", table.concat(lines, "\n"))
end

t.test("a recording's leak has its source line", function()
  local full = t.json("replay " .. recording(200)).oom.step
  local leak = t.json("replay " .. recording(3)).leak
  t.equal(leak.sources[1].source, "train.py:12")
  t.equal(leak.full_at_step, full)
  local out = t.oomsim("replay " .. recording(3)).out:gsub("\n", " ")
  t.contains(out, ("'softmax' at train.py:12. The GPU will be full at step %d,"):format(full))
end)

t.test("a healthy job has no leak", function()
  local own = "run " .. t.write("job.lua", KEEPS) .. " --size 1MiB "
  local trainer = "run trainer --model_name_or_path gpt2 --config " .. CONFIG .. " "
  for _, line in ipairs({
    TRAIN .. "--world 2 --precision fp16 --skipped-steps 3 --steps 5",
    TRAIN .. "--lengths lognormal:40,0.5 --steps 50",
    TRAIN .. "--seq 32 --eval-steps 8 --eval-every 1 --eval-logits gpu --steps 6",
    trainer .. "--seq 16,32,48,64,80,96,112,128 --steps 8",
    trainer .. "--seq 32 --eval_strategy steps --eval_steps 2 --compute-metrics logits --steps 7",
    own .. "--how window --steps 30",
    own .. "--how emptied --steps 599",
    own .. "--how longer --steps 20",
  }) do
    local result, status = t.json(line)
    t.equal(status, 0, line)
    t.equal(result.leak, nil, line)
  end
end)

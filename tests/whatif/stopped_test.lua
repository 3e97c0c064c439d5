-- A trial that a limit stops is reported as stopped, and never counted as failing. The job holds
-- 100 MiB an example on a device of 1000 MiB, and some options make its script take all memory.
local t = require("tests.harness")

local JOB = [[
local sim = require("sim")
local function take_all_memory()
  local list = {}
  while true do
    list[#list + 1] = ("x"):rep(1000) .. #list
  end
end
return {
  options = {
    { "batch", "", default = 12 },
    { "accumulate", "", default = 1 },
    { "checkpointing", "", default = false },
    { "stops", "a Lua condition on the options `o`", default = "false" },
  },
  defaults = { capacity = "1000MiB", stops = %q },
  run = function(o)
    if load("return " .. o.stops, "", "t", { o = o })() then
      take_all_memory()
    end
    sim.alloc(o.batch * (o.checkpointing and 50 or 100) * sim.MiB)
  end,
  expectations = {
    { "small", measure = "fits", options = { batch = 1 } },
    { "large", measure = "fits", options = { batch = 2 } },
  },
}]]

-- Returns the JSON, the text on one line, and the exit status.
local function ask(command, stops, options)
  local path = t.quote(t.write("job.lua", JOB:format(stops)))
  local line = ("%s %s --memory-limit 16MiB %s"):format(command, path, options or "")
  local text, json = t.oomsim(line), t.oomsim(line .. " --json")
  t.equal(json.status, text.status)
  local answer = json.out ~= "" and t.decode(json.out)
  return answer, (text.out .. text.err):gsub("%s+", " "), text.status
end

t.test("advise lists a stopped remedy apart from those that fail", function()
  local advice, text, status = ask("advise", "o.checkpointing")
  t.equal(status, 0)
  t.equal(advice.remedies[1].names[1], "accumulation")
  t.equal(advice.stopped[1].options.checkpointing, true)
  t.contains(advice.stopped[1].stopped, "--memory-limit")
  for _, failed in ipairs(advice.failed) do
    assert(failed.names[1] ~= "checkpointing")
  end
  t.contains(text, "unknown whether the job fits with these options: --checkpointing")
end)

t.test("advise doesn't say that nothing survives when trials were stopped", function()
  local advice, text, status = ask("advise", "o.checkpointing or o.batch < 12")
  t.equal(status, 2)
  t.equal(advice.closest, nil)
  t.contains(text, "No remedy was seen to work")
  assert(not text:find("No remedy is enough"), text)
end)

t.test("advise doesn't call a survivor luck because its second run was stopped", function()
  local advice, text = ask("advise", "o.addresses == 'up'")
  t.equal(advice.remedies[1].survives_either_address_order, nil)
  assert(not text:find("rely on it"), text)
end)

t.test("advise doesn't state a job's need when the run with room was stopped", function()
  t.equal(ask("advise", "false").unchanged.needs, 1200 << 20)
  t.equal(ask("advise", "o.capacity > 1000 << 20").unchanged.needs, nil)
end)

t.test("fit says so when a stopped trial ends its search", function()
  local found, text, status = ask("fit", "o.batch > 5", "--batch 1")
  t.equal(status, 0)
  t.equal(found.largest, 5)
  t.equal(found.complete, false)
  t.contains(text, "The largest batch that was seen to fit is 5, but a limit stopped the search.")
  for _, trial in ipairs(found.trials) do
    t.equal(trial.fits, trial.value <= 5 or nil, "fits at " .. trial.value)
    t.equal(trial.stopped ~= nil, trial.value > 5, "stopped at " .. trial.value)
  end
end)

t.test("fit's answer stands when the stopped trial couldn't change it", function()
  local found, text = ask("fit", "o.batch == 7")
  t.equal(found.largest, 10)
  t.equal(found.complete, true)
  t.equal(#found.exceptions, 0)
  t.contains(text, "unknown whether --batch 7 fits")
end)

t.test("fit doesn't say that nothing fits when the small values were stopped", function()
  local found, text, status = ask("fit", "o.batch <= 10")
  t.equal(status, 2)
  t.equal(found.complete, false)
  t.contains(text, "No batch was seen to fit")
  t.equal(ask("fit", "o.seed == 1 and o.batch > 3", "--seeds 2").complete, false)
end)

t.test("sweep counts stopped runs apart from failures and refusals", function()
  local sweep, text = ask("sweep", "o.seed == 1 and o.batch > 1", "--batch 1,2,12 --seeds 3")
  local points = sweep.points
  t.equal(points[1].failures, 0)
  t.equal(points[2].failures, nil)
  t.equal(points[2].stopped, 1)
  t.equal(points[2].runs[2].refused, nil)
  t.contains(points[2].runs[2].stopped, "--memory-limit")
  t.equal(points[3].failures, 2)
  t.contains(text, "stopped in 1 of 3 shuffles")
  t.contains(text, "fails in 2 of 3 shuffles")
end)

t.test("compare names a stopped variant, and doesn't say that a stopped run failed", function()
  local _, text, status = ask("compare", "o.batch == 2", "--batch 1,2")
  t.equal(status, 2)
  t.contains(text, "the variant 'batch 2': ")
  local comparison, with_room = ask("compare", "o.capacity > 1000 << 20", "--batch 1,12")
  t.contains(comparison.variants[2].stopped, "--memory-limit")
  t.contains(with_room, "a limit stopped the run on a larger GPU")
end)

t.test("check judges the other expectations of a file when one is stopped", function()
  local junit = t.path("results.xml")
  local report, text, status = ask("check", "o.batch == 2", "--junit " .. t.quote(junit))
  t.equal(status, 2)
  t.equal(report.scenarios[1].expectations[2].status, "stopped")
  t.equal(report.stopped, 1)
  t.contains(text, "1 passed, 0 known misses, 0 failed, 1 stopped.")
  t.contains(t.read(junit), 'tests="2" failures="0" errors="1"')
end)

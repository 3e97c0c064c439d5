-- Which steps and batches made the segments that are stranded at an OOM.
local t = require("tests.harness")
local MiB = t.MiB

-- Step 2 makes a segment of 100 MiB and step 4 one of 200 MiB. The last step puts 60 MiB in the
-- first and 150 MiB in the second, and then has no room for 95 MiB.
local BY_HAND = [[
local sim = require("sim")
return {
  options = { { "steps", "", default = 6 }, { "churn", "", default = false } },
  defaults = { capacity = "390MiB" },
  run = function(options)
    local batch = sim.part(function(size)
      sim.free(sim.alloc(size << 20, "x"))
      return size .. " MiB"
    end)
    local churn = sim.part(function()
      sim.empty_cache()
      sim.free(sim.alloc("30MiB", "churn"))
    end)
    if options.churn then
      sim.steps(1000, function() churn() end, 1)
    end
    sim.empty_cache()
    local sizes = { 12, 100, 50, 200, 12 }
    sim.steps(5, function(step) batch(sizes[(step - 1) % 5 + 1]) end)
    sim.steps(1, function()
      sim.free(sim.alloc("60MiB", "a"), sim.alloc("150MiB", "b"), sim.alloc("95MiB", "c"))
    end)
  end,
}]]

t.test("an origin has the step, the batch and the bytes of its stranded segments", function()
  local path = t.write("job.lua", BY_HAND)
  for flags, first in pairs({ [""] = 0, ["--addresses up"] = 0, ["--churn"] = 1000 }) do
    for _, way in ipairs({ "", " --long-way" }) do
      local origins = t.json(("run %s %s%s"):format(path, flags, way)).oom.origins
      t.equal(#origins, 2, flags)
      for i, wanted in ipairs({ { 4, 200, 50 }, { 2, 100, 40 } }) do
        t.equal(origins[i].step, first + wanted[1], flags)
        t.equal(origins[i].batch, wanted[2] .. " MiB")
        t.equal(origins[i].segments, 1)
        t.equal(origins[i].reserved, wanted[2] * MiB)
        t.equal(origins[i].stranded, wanted[3] * MiB)
      end
    end
  end
end)

t.test("pages of expandable segments have no origin", function()
  local line = "run %s --capacity 300MiB --alloc-conf expandable_segments:True"
  t.equal(#t.json(line:format(t.write("job.lua", BY_HAND))).oom.origins, 0)
end)

t.test("the demo's origin is in the text and the plots", function()
  local mark = "step 10 (8 x 914) reserved segments with"
  local line = "run lessons/06-lengths --plot %s --plot-kind %s"
  for _, kind in ipairs({ "timeline", "peaks" }) do
    local plot = t.path(kind .. ".svg")
    local out = t.oomsim(line:format(plot, kind)).out
    t.contains(out, "from step 10, on a batch of 8 x 914")
    t.contains(out, "another can do the same")
    t.contains(t.read(t.exists(plot) and plot or plot .. ".data"), mark)
  end
end)

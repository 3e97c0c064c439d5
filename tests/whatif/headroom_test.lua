-- The one figure for headroom. The expected values are arithmetic on a bare device of 1000 MiB.
local t = require("tests.harness")
local MiB = t.MiB

-- The cache keeps segments of 200, 300 and 400 MiB, and only one of them is in use at a time.
-- With --pin, a tensor of 2 MiB stays in the first, which then can't be released.
local function job()
  return t.quote(t.write(
    "job.lua",
    [[local sim = require("sim")
    return {
      options = { { "batch", "", default = 4 }, { "pin", "", default = false } },
      defaults = { capacity = "1000MiB" },
      expectations = {
        { "whole", measure = "headroom", equals = "600MiB" },
        { "pinned", options = { pin = true }, measure = "headroom", equals = "400MiB" },
      },
      run = function(options)
        sim.free(sim.alloc(200 * sim.MiB))
        if options.pin then sim.alloc(2 * sim.MiB) end
        sim.free(sim.alloc(300 * sim.MiB))
        sim.free(sim.alloc(options.batch * 100 * sim.MiB))
      end,
    }]]
  ))
end

t.test("a cache that can be released is headroom, and a segment that can't isn't", function()
  t.equal(t.json("run " .. job()).headroom_bytes, 600 * MiB)
  t.equal(t.json("run " .. job() .. " --pin").headroom_bytes, 400 * MiB)
  t.equal(t.json("run " .. job() .. " --batch 11").headroom_bytes, nil)
end)

t.test("with expandable segments only the pages in use count", function()
  local result = t.json("run " .. job() .. " --pin --alloc-conf expandable_segments:True")
  t.equal(result.headroom_bytes, 580 * MiB, "402 MiB lie in 21 pages of 20 MiB")
end)

t.test("every command gives the same headroom", function()
  local pinned, trace = job() .. " --pin", t.quote(t.path("job.jsonl"))
  local sentence = "400.00 MiB of headroom"
  t.contains(t.oomsim(("run %s --trace %s"):format(pinned, trace)).out, "Fits: " .. sentence)
  t.contains(t.oomsim("replay " .. trace).out, "Fits: " .. sentence)
  t.contains(t.oomsim("advise " .. pinned).out, "Fits: " .. sentence)
  t.contains(t.oomsim("compare " .. pinned .. " --batch 4,5").out, "4: fits, with " .. sentence)
  local row = "4  402.00 MiB   900.00 MiB  400.00 MiB  fits"
  t.contains(t.oomsim("sweep " .. pinned .. " --batch 4,5").out, row)
  t.contains(t.oomsim("fit " .. pinned .. " --vary batch=4,9").out, "is 4, with " .. sentence)
  t.contains(t.oomsim("check " .. job()).out, "2 passed")
end)

t.test("it says why nvidia-smi shows less, and only then", function()
  local function headline(options)
    return t.oomsim("run " .. job() .. options).out:match("[^\n]*")
  end
  local reason = ", because PyTorch keeps freed memory.)"
  t.equal(
    headline(" --batch 5"),
    "Fits: 500.00 MiB of headroom. (nvidia-smi will look full" .. reason
  )
  t.contains(headline(""), "will show less free")
  t.equal(headline(" --batch 9"), "Fits: 100.00 MiB of headroom.")
end)

t.test("a job of varying lengths still fits without nearly all of its headroom", function()
  local line = [[run train --config '{"n_layer":2}' --lengths uniform:16,1024 --steps 60 ]]
    .. "--gpu t4 --outside "
  local result = t.json(line .. "0")
  local never_reserved = result.usable - result.ranks[1].peak_reserved
  local nearly_all = result.headroom_bytes // 100 * 97
  t.equal(never_reserved < nearly_all, true, "the cache hides some")
  t.equal(t.json(line .. nearly_all).oom, nil)
end)

-- The verdict, the cause and the ranks, on scenarios whose arithmetic is in their comments.
local t = require("tests.harness")

local function run(body, ...)
  local text = 'local sim = require("sim") local MiB = sim.MiB\n'
    .. 'return { options = { { "ranks", "", default = 1 } }, defaults = { capacity = "100MiB" },\n'
    .. "ranks = function(options) return options.ranks end, run = function() %s end }"
  return t.json({ "run", t.write("job.lua", text:format(body)), ... })
end

t.test("too big from the start", function()
  local oom = run("sim.alloc(60 * MiB) sim.alloc(60 * MiB, 'second') sim.end_phase('load')").oom
  t.equal(oom.cause, "too_big")
  t.equal(oom.phase, "load")
  t.equal(oom.request.op, "second")
  t.equal(oom.demand, 120 * t.MiB)
  t.equal(oom.free, 40 * t.MiB)
end)

t.test("a longer batch", function()
  local oom = run("sim.steps(9, function(step) sim.free(sim.alloc(step * 20 * MiB)) end)").oom
  t.equal(oom.cause, "longer_batch")
  t.equal(oom.step, 6)
  t.equal(oom.fits_fresh, false)
end)

t.test("optimizer state arriving late", function()
  local oom = run([[sim.steps(9, function(step)
    sim.free(sim.alloc(60 * MiB))
    if step == 4 then sim.alloc(50 * MiB, { category = "optimizer_state" }) end
  end)]]).oom
  t.equal(oom.cause, "late_optimizer_state")
  t.equal(oom.step, 5)
end)

t.test("growth, with its rate and source", function()
  local oom = run("sim.steps(99, function() sim.alloc(12 * MiB, 'kept') end)").oom
  t.equal(oom.cause, "growth")
  t.equal(oom.step, 9) -- 9 x 12 > 100
  t.equal(oom.growth.per_step, 12 * t.MiB)
  t.equal(oom.growth.sources[1].op, "kept")
end)

-- The 4 MiB block is cut from the cached 80 MiB segment, which then can't go back to the device.
local PINNED = [[sim.free(sim.alloc(80 * MiB)) sim.end_step()
  sim.alloc(4 * MiB, "pin") sim.end_step() ]]

t.test("fragmentation, with the hole and what pins it", function()
  local oom = run(PINNED .. "sim.alloc(78 * MiB)").oom
  t.equal(oom.cause, "fragmentation")
  t.equal(oom.fits_fresh, true)
  t.equal(oom.stranded.largest[1].size, 76 * t.MiB)
  t.equal(oom.stranded.pins[1].op, "pin")
  t.equal(oom.stranded.pins[1].first_step, 2)
end)

t.test("memory held by another stream", function()
  t.equal(run(PINNED .. "sim.alloc(30 * MiB, { stream = 1 })").oom.cause, "other_stream")
end)

t.test("a block waits for the stream that used it", function()
  local used = "local x = sim.alloc(20 * MiB) sim.record_stream(x, 1) sim.free(x) %s "
    .. "sim.alloc(20 * MiB)"
  t.equal(run(used:format("")).ranks[1].peak_reserved, 40 * t.MiB)
  t.equal(run(used:format("sim.sync(1)")).ranks[1].peak_reserved, 20 * t.MiB)
end)

t.test("what was alive at the peak", function()
  local peak = run([[local x = sim.alloc(30 * MiB, { category = "activations" })
    local y = sim.alloc(20 * MiB, { category = "gradients" }) sim.end_phase("busy")
    sim.free(x, y) sim.end_step() sim.alloc(40 * MiB)]]).ranks[1].peak
  t.equal(peak.categories.activations, 30 * t.MiB)
  t.equal(peak.categories.gradients, 20 * t.MiB)
  t.equal(peak.categories.temporaries, 0)
  t.equal(peak.phase, "busy")
end)

t.test("the first OOM ends the job on every rank, at the end of that phase", function()
  local result = run(
    [[sim.alloc(12 * MiB) sim.alloc(200 * MiB, { rank = 2 }) sim.alloc(14 * MiB)
    sim.end_phase("one") sim.alloc(300 * MiB, { rank = 0 }) sim.end_phase("two")]],
    "--ranks=3"
  )
  t.equal(result.oom.rank, 2)
  t.contains(result.oom.message, "GPU 2")
  t.equal(result.ranks[1].oom, nil)
  t.equal(result.ranks[2].peak_allocated, 26 * t.MiB)
end)

t.test("a caught OOM frees what its part allocated", function()
  local result, status = run([[local part = sim.part(function(size)
    local x = sim.alloc(40 * MiB) sim.free(x, sim.alloc(size * MiB)) end)
    assert(not part:try(90)) sim.end_step() assert(part:try(50))]])
  t.equal(status, 0)
  t.equal(result.caught, 1)
  t.equal(result.ranks[1].allocated, 0)
end)

-- A scenario for the tests of fit, sweep and compare, whose figures are plain arithmetic: on a bare
-- device of 1000 MiB it holds `batch` times `seq` blocks of 2 MiB, over `shards`.
local sim = require("sim")
local MiB = sim.MiB

-- A small block pins a large segment, and then one that is a little larger is asked for.
local function fragment()
  sim.free(sim.alloc(600 * MiB))
  sim.alloc(2 * MiB)
  sim.alloc(700 * MiB)
end

local function run(options)
  local seq = math.tointeger(tonumber(options.seq:match("%d+")))
  if seq > 400 then
    error("the model has only 400 positions")
  elseif options.batch == options.unlucky then
    return fragment()
  end
  if options.buckets then
    sim.alloc(100 * MiB, { category = "ddp_buckets" })
  end
  sim.steps(options.steps, function(step)
    local risky = options.risky and options.seed % 4 == 3 and step == options.seed
    local blocks = options.batch * seq // options.shards * (risky and 100 or 1)
    sim.free(sim.alloc(blocks * 2 * MiB, { category = "activations" }))
  end)
end

return {
  options = {
    { "batch", "", default = 4 },
    { "seq", "", default = "50" },
    { "shards", "", default = 1 },
    { "steps", "", default = 2 },
    { "unlucky", "the batch that fragments", default = 0, least = 0 },
    { "risky", "seeds 3, 7, 11 and so on fail at the step of their number", default = false },
    { "buckets", "", default = false },
    { "tag", "", default = "" },
  },
  defaults = { capacity = "1000MiB" },
  run = run,
}

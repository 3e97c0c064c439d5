-- The option that makes the routing to experts uneven. networks/parts/routing.lua turns a batch's
-- draw into each expert's tokens.
local fail = require("fail")
local sim = require("sim")

---@type Method
local routing = {}

local OPTIONS = {
  {
    "expert-skew",
    "how unevenly tokens are routed: on average a layer's busiest expert gets 1 + X times an even "
      .. "share",
    default = 0.0,
    most = 16,
  },
}

routing.train, routing.trainer = OPTIONS, OPTIONS

local STREAM = 1 << 40 -- of random numbers, apart from those of the lengths and the epochs
local NOTE = "Assumes that in a training batch each layer's busiest expert gets (1 + %g x) times "
  .. "an even share of the tokens, with x drawn from an exponential distribution of mean 1; "
  .. "--seed sets the draws."

function routing.translate(arguments, options)
  options.expert_skew = arguments.expert_skew
end

local function follows_routing(network)
  for _, entry in ipairs(network:named_modules()) do
    if entry.module.follows_routing then
      return true
    end
  end
  return false
end

-- Each rank has a batch of its own, and so a draw of its own.
local function skewed(schedule, options, ranks)
  local batches, unit = require("training.batches"), require("networks.parts.routing").UNIT
  local draw, keys = require("data.random").stream(options.seed, STREAM), {}
  local function batch(number)
    local given = schedule.batch(number)
    for rank = 1, ranks do
      local excess = -math.log(1 - draw((number - 1) * ranks + rank)) * options.expert_skew
      local key = type(given) == "table" and given[rank] or given
      keys[rank] = batches.with_imbalance(key, math.floor(excess * unit))
    end
    return ranks == 1 and keys[1] or keys
  end
  return setmetatable({ batch = batch, period = math.huge }, { __index = schedule })
end

function routing.adapt(job)
  local options, network = job.options, job.network
  if (options.expert_skew or 0) == 0 then
    return
  elseif not follows_routing(network) then
    return sim.note(
      "--expert-skew makes no difference here, since no tensor's size depends on the routing."
    )
  elseif options.batch > require("training.batches").MOST_ROUTED then
    fail("--expert-skew takes batches of up to %d", require("training.batches").MOST_ROUTED)
  end
  sim.note(NOTE:format(options.expert_skew))
  local forward = network.forward
  network.has_imbalance = true
  function network:forward(batch)
    self.config.imbalance = batch.imbalance or 0
    return forward(self, batch)
  end
  function job.route(schedule)
    return skewed(schedule, options, job.parallel.is_one_process and 1 or sim.ranks())
  end
end

return routing

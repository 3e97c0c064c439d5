-- The short names that an expectation's `measure` may take. Each reads a run's --json object, and
-- gives nil when the run has no such figure, so that no bound holds by accident.
---@type table<string, fun(result: table): any>
local measures = {}

local OF_THE_OOM =
  { "cause", "step", "phase", "rank", "batch", "tried", "allocated", "reserved", "free" }

for _, key in ipairs(OF_THE_OOM) do
  measures[key] = function(result)
    return result.oom and result.oom[key]
  end
end

-- A run that died never reached its peaks.
local function greatest(result, key)
  if result.oom then
    return nil
  end
  local most = 0
  for _, rank in ipairs(result.ranks) do
    most = math.max(most, rank[key] or 0)
  end
  return most
end

for _, key in ipairs({ "peak_allocated", "peak_reserved", "retries" }) do
  measures[key] = function(result)
    return greatest(result, key)
  end
end

function measures.fits(result)
  return result.oom == nil
end

function measures.caught(result)
  return result.caught
end

function measures.device_memory(result)
  local reserved = greatest(result, "peak_reserved")
  return reserved and reserved + result.outside
end

function measures.headroom(result)
  return result.headroom_bytes
end

function measures.spare(result)
  local reserved = greatest(result, "peak_reserved")
  return reserved and result.usable - reserved
end

return measures

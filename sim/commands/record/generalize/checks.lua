-- Judges the runs of a learned scenario by the recordings that they repeat.
local host = require("host")
local refusal = require("commands.record.generalize.refusal")

local checks = {}

---@class Comparison as comparison.c makes it
---@field recorded { peak_allocated: integer, peak_reserved: integer }
---@field simulated { peak_allocated: integer, peak_reserved: integer }
---@field requests integer of the recording
---@field same_requests integer those that the scenario makes too, with that size at that line
---@field differing_share number of the recorded bytes, in the other requests
---@field furthest? Site where the bytes allocated differ most

-- A scenario holds within `tolerance`. Up to `limit` it is written, and says how far off it is.
checks.MEASURES = {
  { key = "peak_allocated", words = "peak allocated", tolerance = 0.002, limit = 0.05 },
  { key = "peak_reserved", words = "peak reserved", tolerance = 0.01, limit = 0.15 },
}

local MOST_DIFFERING = 0.01

---@param comparison Comparison
---@param key string
---@return number share
function checks.error_of(comparison, key)
  return comparison.simulated[key] / math.max(comparison.recorded[key], 1) - 1
end

---@param share number
---@return string
function checks.percent(share)
  return share == 0 and "0" or ("%+.2f%%"):format(100 * share)
end

--- Whether the scenario holds at every shape that it wasn't learned from.
---@param runs table[] of the draft, each with its `comparison`
---@return boolean
function checks.hold(runs)
  for _, run in ipairs(runs) do
    for _, measure in ipairs((run.is_check or #runs == 1) and checks.MEASURES or {}) do
      if math.abs(checks.error_of(run.comparison, measure.key)) > measure.tolerance then
        return false
      end
    end
  end
  return true
end

local function worst_run(runs, key)
  local worst, worst_error = nil, -1
  for _, run in ipairs(runs) do
    local share = math.abs(checks.error_of(run.comparison, key))
    if share > worst_error then
      worst, worst_error = run, share
    end
  end
  return worst, worst_error
end

local function data_of(run)
  return run.name == "loader" and "the script's own data" or run.name
end

-- Tensors away from the peak may differ without moving it, and still matter to a long run.
local function describe_other_tensors(runs)
  local worst = runs[1]
  for _, run in ipairs(runs) do
    worst = run.comparison.differing_share > worst.comparison.differing_share and run or worst
  end
  local share, site = worst.comparison.differing_share, worst.comparison.furthest
  local text = "With %s, %.0f%% of the bytes that the script allocates are in tensors whose sizes "
    .. "the scenario doesn't match, above all at %s."
  return share > MOST_DIFFERING
      and site
      and text:format(data_of(worst), 100 * share, refusal.place(site))
    or nil
end

--- Refuses a scenario that is too far off, and otherwise says where it misses.
---@param runs table[] of the draft, each with its `comparison`
---@return string[] sentences
function checks.misses(runs)
  local sentences = {}
  for _, measure in ipairs(checks.MEASURES) do
    local run, share = worst_run(runs, measure.key)
    local comparison = run.comparison
    local site = comparison.furthest or { source = "", module = "", op = "" }
    local figures = ("with %s, %s is %s in the scenario and %s in the recording"):format(
      data_of(run),
      measure.words,
      host.size_text(comparison.simulated[measure.key]),
      host.size_text(comparison.recorded[measure.key])
    )
    if share > measure.limit then
      refusal.at(site, "no formula was found for the tensors' sizes, so %s", figures)
    elseif share > measure.tolerance then
      local text = "The scenario is off by up to %.1f%% at the recorded shapes: %s. They differ "
        .. "most at %s."
      sentences[#sentences + 1] = text:format(100 * share, figures, refusal.place(site))
    end
  end
  sentences[#sentences + 1] = describe_other_tensors(runs)
  return sentences
end

return checks

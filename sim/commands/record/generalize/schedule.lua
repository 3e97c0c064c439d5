-- Finds which segments make up each step, and from which step on they stay the same.
local fail = require("fail")

local schedule = {}

local WORDS = {
  setup = { "setup", "setups" },
  train = { "batch of training", "batches of training" },
  evaluate = { "batch of evaluation", "batches of evaluation" },
  update = { "update", "updates" },
}

local function calls_of(step)
  local calls = {}
  for _, segment in ipairs(step) do
    local last = calls[#calls]
    if last and last[1] == segment.kind then
      last[2] = last[2] + 1
    else
      calls[#calls + 1] = { segment.kind, 1 }
    end
  end
  return calls
end

local function describe(step)
  local parts = {}
  for i, call in ipairs(calls_of(step)) do
    parts[i] = ("%d %s"):format(call[2], WORDS[call[1]][math.min(call[2], 2)])
  end
  return table.concat(parts, ", ")
end

local function check_agreement(longest, recording)
  for number, step in ipairs(recording.steps) do
    local own, other = describe(step), describe(longest.steps[number])
    if own ~= other then
      local fault = "the script can't be learned: its step %d has %s at %s, but %s at %s. Give it "
        .. "fixed numbers of accumulation steps and of batches to evaluate, and data for every step"
      fail(fault, number, own, recording.name, other, longest.name)
    end
  end
end

---@param recordings { steps: Segment[][], name: string }[]
---@param fewest_first integer how many steps are first steps in any case
---@return LearnedStep[] first_steps
---@return LearnedStep steady_step
function schedule.find(recordings, fewest_first)
  local longest = recordings[1]
  for _, recording in ipairs(recordings) do
    longest = #recording.steps > #longest.steps and recording or longest
  end
  for _, recording in ipairs(recordings) do
    check_agreement(longest, recording)
  end
  local steps, first_steps = longest.steps, {}
  local steady, count = describe(steps[#steps]), #steps - 1
  while count > fewest_first and describe(steps[count]) == steady do
    count = count - 1
  end
  if count == #steps - 1 then
    local fault = "the script can't be learned: its steps don't repeat, since step %d has %s and "
      .. "step %d has %s. Try another number for --steps"
    fail(fault, count, describe(steps[count]), #steps, steady)
  end
  for number = 1, count do
    first_steps[number] = calls_of(steps[number])
  end
  return first_steps, calls_of(steps[#steps])
end

return schedule

-- oomsim fit: the largest value of an option that survives the whole run, or the smallest device.
local Job = require("commands.multi_run.job")
local fail = require("fail")
local host = require("host")
local page_of = require("commands.fit.text")
local search_ranges = require("commands.fit.search_ranges")
local runs = require("commands.multi_run.runs")
local search = require("commands.multi_run.search")
local values = require("commands.option_values.values")

local AROUND, MiB = 4, 1 << 20

---@class Trial
---@field value any
---@field label string
---@field outcome Outcome
---@field index? integer

-- `trials` go from the easiest value to the hardest.
local function failures_before(trials, best)
  local failures = {}
  for _, trial in ipairs(trials) do
    if trial == best then
      return failures
    elseif trial.outcome.step then
      failures[#failures + 1] = trial
    end
  end
  return {}
end

local function ordered(trials, precedes)
  local list = table.move(trials, 1, #trials, 1, {})
  table.sort(list, precedes)
  return list
end

local function easiest_first(found)
  return ordered(found.trials, function(a, b)
    return found.smallest and a.index > b.index or not found.smallest and a.index < b.index
  end)
end

local function to_json(found)
  local best, trials, failures = found.best, {}, {}
  for i, trial in ipairs(found.trials) do
    trials[i] = Job.figures(trial.outcome, { value = trial.value })
  end
  for i, trial in ipairs(found.exceptions) do
    failures[i] = trial.value
  end
  local json = { vary = found.name, largest = Job.NULL, smallest = Job.NULL, trials = trials }
  json[found.smallest and "smallest" or "largest"] = best and best.value or Job.NULL
  json.spare, json.exceptions = best and best.outcome.spare or Job.NULL, failures
  json.headroom_bytes = best and best.outcome.headroom_bytes or Job.NULL
  json.complete = found.complete
  return json
end

local function notes_of(found)
  local trials = easiest_first(found)
  for _, trial in ipairs(found.best and { found.best } or trials) do
    if trial.outcome.about then
      return trial.outcome.about.notes
    end
  end
  fail("%s", trials[1].outcome.refused or trials[1].outcome.stopped)
end

-- The answer stands unless a stopped trial could have changed it. In a range of numbers only the
-- value just past the best one could, but among cards any smaller one could.
local function is_complete(found)
  if found.best and found.name ~= "gpu" then
    return not (found.beyond and found.beyond.outcome.stopped)
  end
  for _, trial in ipairs(found.stopped) do
    if not found.best or trial.index < found.best.index then
      return false
    end
  end
  return true
end

local function present(found, notes)
  found.stopped = {}
  for _, trial in ipairs(found.trials) do
    if trial.outcome.stopped then
      found.stopped[#found.stopped + 1] = trial
    end
  end
  found.complete = is_complete(found)
  found.easiest = easiest_first(found)[1]
  found.exceptions = failures_before(easiest_first(found), found.best)
  local json = to_json(found)
  json.notes = notes or notes_of(found)
  local reply = { json = json, page = page_of(found), succeeded = found.best ~= nil }
  if not found.best and not found.complete then
    reply.undecided = found.stopped[1].outcome.stopped
  end
  return reply
end

-- Cards differ in more than size, so every one is tried.
local function fit_gpu(job, option, text)
  if select(2, job:given()).capacity == "user" then
    fail("--vary gpu takes each GPU's own capacity, so it can't go with --capacity or --like")
  end
  local index_of, found = {}, { name = "gpu", typed = "gpu", smallest = true }
  for index, name in ipairs(option.choices) do
    index_of[name] = index
  end
  found.trials = runs.map(values.expand(option, text), function(spelling)
    local name = job.options:parse({ "--gpu=" .. spelling }).gpu
    return {
      value = name,
      label = name,
      index = index_of[name],
      outcome = job:outcome({ gpu = name }),
    }
  end)
  found.trials = ordered(found.trials, function(a, b)
    return a.index < b.index
  end)
  for _, trial in ipairs(found.trials) do
    if trial.outcome.fits and not found.best then
      found.best = trial
    end
  end
  found.shown = found.trials
  return present(found)
end

-- Runs the search, and keeps each index that it tried.
local function run_search(range, option, around)
  local trials, by_index, try = {}, {}, range.outcome
  function range.outcome(index)
    if not by_index[index] then
      local value = range.value(index)
      local label = option.kind == "size" and value % MiB == 0 and ("%d MiB"):format(value // MiB)
      by_index[index] = { index = index, value = value, outcome = try(index) }
      by_index[index].label = label or tostring(value)
      trials[#trials + 1] = by_index[index]
    end
    return by_index[index].outcome
  end
  local best = search.best(range, around)
  table.sort(trials, function(a, b)
    return a.index < b.index
  end)
  return trials, by_index[best], best and by_index[best + (range.smallest and -1 or 1)]
end

local function fit_number(job, option, text, request)
  local is_capacity = option[1] == "capacity"
  local is_slow = request.placeholders ~= nil and not is_capacity
  local around = request.around or is_slow and 1 or AROUND
  local found = { name = option[1], smallest = is_capacity or request.smallest, shown = {} }
  found.typed, found.is_limited = request.typed, text ~= nil
  local range = search_ranges.of(job, option, text, found.smallest)
  range.is_slow, found.whole_data_set = is_slow, range.whole_data_set
  found.trials, found.best, found.beyond = run_search(range, option, around)
  local centre = (found.best or easiest_first(found)[1]).index
  for _, trial in ipairs(found.trials) do
    local is_near = math.abs(trial.index - centre) <= math.max(around, 1)
    if is_near and not trial.outcome.refused then
      found.shown[#found.shown + 1] = trial
    end
  end
  return present(found, is_capacity and job:unchanged().about.notes)
end

-- The few steps that `train` takes by default see next to none of a file's examples.
local function cover_an_epoch(job)
  local given, chosen = job:given()
  local has_file = given.lengths == "-" or given.lengths and host.kind(tostring(given.lengths))
  if has_file and job.options.by_name.epochs and not chosen.steps and not chosen.epochs then
    job.words = runs.line(job.words, { epochs = 1 })
  end
end

local function answer(request)
  if request.vary[2] then
    fail("fit varies one option at a time; 'oomsim sweep' varies several")
  end
  local job = Job.new(request)
  local default = job.options.by_name.batch and "batch" or "capacity"
  local name, text = values.split_vary(request.vary[1] or default)
  local option = job.options:find(name)
  request.typed = name
  if option[1] ~= "steps" then
    cover_an_epoch(job)
  end
  return option[1] == "gpu" and fit_gpu(job, option, text) or fit_number(job, option, text, request)
end

return { answer = answer }

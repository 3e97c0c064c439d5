-- oomsim advise: checks what remedy_search.lua finds, and gives it as JSON.
local FailedJob = require("commands.advise.failed_job")
local Job = require("commands.multi_run.job")
local Page = require("commands.multi_run.page")
local add_text = require("commands.advise.text")
local paste = require("commands.advise.paste")
local remedy_search = require("commands.advise.remedy_search")
local runs = require("commands.multi_run.runs")
local search = require("commands.multi_run.search")

local collect = paste.collect
-- After a leak, a survivor is also run for this many times the steps.
local LONGER = 10

local function describe(attempt)
  return Job.figures(attempt.outcome, {
    names = collect(attempt, "name"),
    title = table.concat(collect(attempt, "title"), " + "),
    options = next(attempt.changes) and attempt.changes or Job.NULL,
  })
end

local function outcome_with(job, attempt, further)
  for name, value in pairs(attempt.changes) do
    further[name] = value
  end
  return job:outcome(further)
end

-- Which order a driver uses isn't known, so a survival that depends on it is luck.
local function survives_other_order(job, attempt)
  local other = attempt.outcome.about.addresses == "up" and "down" or "up"
  local outcome = outcome_with(job, attempt, { addresses = other })
  return outcome.stopped and Job.NULL or outcome.fits
end

-- A remedy that leaves a leak may only have moved the failure past the last step.
local function later_failure(job, attempt)
  local base = job:unchanged()
  local steps = base.cause == "growth" and not job.words_for and base.about.options.steps
  return math.type(steps) == "integer"
    and outcome_with(job, attempt, { steps = steps * LONGER }).step
end

local function describe_survivor(failed_job, attempt)
  local job, entry, outcome = failed_job.job, describe(attempt), attempt.outcome
  entry.paste = paste.lines(failed_job, attempt)
  entry.script = paste.for_own_script(failed_job, attempt)
  entry.cost = table.concat(collect(attempt, "cost"), " ")
  entry.changes_learning = remedy_search.changes_learning(attempt)
  entry.host_memory = outcome.about.host_memory > 0 and outcome.about.host_memory or Job.NULL
  entry.retries, entry.device_allocations = outcome.retries, outcome.device_allocations
  entry.headroom = Job.headroom(outcome)
  entry.survives_either_address_order = survives_other_order(job, attempt)
  entry.fails_later_at = later_failure(job, attempt) or Job.NULL
  return entry
end

local function add_savings(entry, need)
  entry.saved_allocated = need and need.allocated - entry.peak_allocated or Job.NULL
  entry.saved_reserved = need and need.usable - entry.peak_reserved or Job.NULL
end

local function describe_closest(job, attempt)
  local entry, need = describe(attempt), search.need(job, attempt.changes)
  entry.short_by = need and need.usable - job:unchanged().usable or Job.NULL
  return entry
end

local function describe_survivors(failed_job, list)
  return runs.map(list, function(attempt)
    return describe_survivor(failed_job, attempt)
  end)
end

-- Fills in `remedies`, `hardware`, `failed` and `closest`, and returns each remedy's best alone.
local function find_remedies(failed_job, json)
  local findings = remedy_search.find(failed_job)
  local survivors, changing = findings.neutral, findings.changing
  table.move(changing, 1, #changing, #survivors + 1, survivors)
  json.remedies = describe_survivors(failed_job, survivors)
  json.hardware = describe_survivors(failed_job, findings.hardware)
  for _, attempt in ipairs(findings.singles) do
    if not attempt.outcome.fits and not attempt.outcome.stopped then
      json.failed[#json.failed + 1] = describe(attempt)
    end
  end
  if findings.closest and not findings.closest.outcome.stopped then
    json.closest = describe_closest(failed_job.job, findings.closest)
  end
  return findings.singles
end

local function advise(job, json, page, request)
  local failed_job = FailedJob.new(job)
  local singles, need = runs.together(function()
    return find_remedies(failed_job, json)
  end, function()
    return search.need(job)
  end)
  json.unchanged.needs = need and need.usable or Job.NULL
  json.stopped = job:stopped_trials()
  for _, entry in ipairs(json.remedies) do
    add_savings(entry, need)
  end
  for _, entry in ipairs(json.hardware) do
    add_savings(entry, nil)
  end
  add_text(page, { json = json, singles = singles, need = need }, failed_job, request)
end

local function answer(request)
  local job, page = Job.new(request), Page.new()
  local base = job:unchanged()
  local json = { unchanged = Job.figures(base), remedies = {}, failed = {}, stopped = {} }
  json.hardware, json.closest, json.notes = {}, Job.NULL, base.about.notes
  if base.fits then
    page:paragraph(base.headline)
    local limit = request.recorded and "the smallest capacity" or "the largest batch size"
    page:line(("It needs no remedy. 'oomsim fit' finds %s that fits."):format(limit))
    return { json = json, page = page, succeeded = true }
  end
  advise(job, json, page, request)
  local reply = { json = json, page = page, succeeded = json.remedies[1] ~= nil }
  if not reply.succeeded and json.stopped[1] then
    reply.undecided = json.stopped[1].stopped
  end
  return reply
end

return { answer = answer }

-- oomsim shrink: reduces a failing run to few batches that fail in the same way.
local Job = require("commands.multi_run.job")
local Page = require("commands.multi_run.page")
local Trials = require("commands.shrink.trials")
local batches = require("commands.shrink.batches")
local fail = require("fail")
local file = require("commands.shrink.file")
local search = require("commands.shrink.search")
local setups = require("commands.shrink.setups")
local words = require("words")

local MOST_ROWS = 12

local function counted(count, noun, ending)
  return ("%d %s%s"):format(count, noun, count == 1 and "" or ending or "s")
end

local function outcome_text(trial)
  if not trial or not trial.result then
    return trial and "stopped" or "not tried"
  end
  local oom = trial.result.oom
  local place = oom and (oom.batch ~= "" and "on " .. oom.batch or "in " .. oom.phase)
  return oom and ("still fails %s: %s"):format(place, trial.result.cause_label) or "fits"
end

local function add_rows(page, shrunk)
  local list = shrunk.list
  local rows = { { "step", "original step", "batch", #list > 1 and "without this batch" or "" } }
  local step = 0
  for i, batch in ipairs(list) do
    step = step + ((i == 1 or batch.step ~= list[i - 1].step) and 1 or 0)
    if i < MOST_ROWS or i == #list then
      local without = #list > 1 and outcome_text(shrunk.without[i]) or ""
      rows[#rows + 1] = { tostring(step), tostring(batch.step), batch.shape, without }
    elseif i == MOST_ROWS then
      rows[#rows + 1] = { "...", "", "", "" }
    end
  end
  page:rows("rrll", rows)
end

local function changes_of(shrunk)
  local changes = {}
  for name, value in pairs(shrunk.changes) do
    if name ~= "shapes" and name ~= "steps" then
      changes[name] = value == setups.UNSET and Job.NULL or value
    end
  end
  return changes
end

local function add_changes(page, changes)
  local flags = {}
  for i, name in ipairs(words.sorted_keys(changes)) do
    local form = changes[name] == Job.NULL and "no --%s" or "--%s %s"
    flags[i] = form:format(name:gsub("_", "-"), tostring(changes[name]))
  end
  if flags[1] then
    page:line()
    page:paragraph(("The short run has %s."):format(table.concat(flags, ", ")))
  end
end

local function page_of(request, shrunk, json)
  local page, count = Page.new(), #shrunk.list
  local total = counted(json.original_batches, "batch", "es")
  page:paragraph(request.original.headline)
  page:line(
    ("%d of its %s fail%s in the same way without the others:"):format(
      count,
      total,
      count == 1 and "s" or ""
    )
  )
  page:line()
  add_rows(page, shrunk)
  add_changes(page, json.changes)
  if not json.complete then
    page:line()
    page:line(
      ("The search ended after %d runs, so even fewer batches may be enough."):format(json.trials)
    )
  end
  page:line()
  local ending = request.out and ("Wrote %s.\n"):format(request.out) or json.scenario
  for line in ending:gmatch("(.-)\n") do
    page:line(line)
  end
  return page
end

local function failure_json(result)
  local figures = {}
  for _, key in ipairs({ "step", "phase", "rank", "cause", "batch", "tried" }) do
    figures[key] = result.oom[key]
  end
  return figures
end

local function batches_json(shrunk)
  local list = {}
  for i, batch in ipairs(shrunk.list) do
    local result = shrunk.without[i] and shrunk.without[i].result
    list[i] = { shape = batch.shape, original_step = batch.step, fits_without = Job.NULL }
    if result or #shrunk.list == 1 then
      list[i].fits_without = not (result and result.oom)
    end
  end
  return list
end

local function check_source(request)
  if not request.batches then
    fail(
      "%s can't list its batches. shrink takes train, trainer, a job file, a learned scenario, "
        .. "or a scenario that extends one of these and runs its loop",
      request.name
    )
  elseif not file.parent_name() then
    fail(
      "%s: the shrunk scenario has to extend this one. Give it a name of letters, digits, '-' and "
        .. "'_' that ends in .lua, and that none of oomsim's own scenarios and modules has",
      request.name
    )
  end
end

local function refuse_unreproduced(request, trial)
  fail(
    "%s doesn't fail in the same way when --shapes lists its batches, so something else decides "
      .. "the OOM. It then gives: %s",
    request.name,
    trial.fault or trial.result.headline
  )
end

local function answer(request)
  check_source(request)
  local job, original, all = Job.new(request), request.original, batches.read(request.batches)
  local trials = Trials.new(request.words, job.options, original.oom, #all)
  local choices = setups.list(job.options, original)
  local shrunk = search.shrink(trials, all, choices)
    or refuse_unreproduced(request, trials:run(all, choices[#choices]))
  local json = {
    original = failure_json(original),
    original_batches = #all,
    shrunk = failure_json(shrunk.result),
    batches = batches_json(shrunk),
    shapes = shrunk.changes.shapes,
    changes = changes_of(shrunk),
    each_is_needed = shrunk.each_is_needed,
    complete = not trials:are_spent(),
    trials = trials.count,
    scenario = file.text(job, shrunk, original),
    notes = original.notes,
  }
  return { json = json, page = page_of(request, shrunk, json), succeeded = true }
end

return { answer = answer }

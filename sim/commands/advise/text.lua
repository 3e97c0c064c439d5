-- The advice as text.
local Job = require("commands.multi_run.job")
local hardware = require("commands.advise.hardware")
local host = require("host")
local words = require("words")

local size = host.size_text
local MOST_COMBINATIONS_SHOWN, MOST_STOPPED_SHOWN = 4, 8
local INDENT = "   "

local function counted(count, noun)
  return ("%d %s%s"):format(count, noun, count == 1 and "" or "s")
end

local function times(count)
  return count == 1 and "once" or counted(count, "time")
end

local function saving_of(entry)
  if entry.saved_allocated == Job.NULL then
    return "leaves "
  elseif entry.saved_allocated > entry.saved_reserved / 2 then
    return ("saves %s of tensors and leaves "):format(size(entry.saved_allocated))
  end
  return ("saves %s and leaves "):format(size(entry.saved_reserved))
end

local function flags_of(options)
  local flags = {}
  for i, name in ipairs(words.sorted_keys(options)) do
    local text = tostring(options[name])
    text = text:find("[^%w_:,./-]") and "'" .. text:gsub("'", "'\\''") .. "'" or text
    flags[i] = "--" .. name:gsub("_", "-") .. (text == "true" and "" or " " .. text)
  end
  return table.concat(flags, " ")
end

-- The paste of `trainer` is what was simulated, so it isn't said again.
local function add_cost(page, entry, is_trainer)
  local sentences = { entry.cost ~= "" and entry.cost or nil }
  if entry.host_memory ~= Job.NULL then
    local sentence = "Each node needs %s of CPU memory."
    sentences[#sentences + 1] = sentence:format(size(entry.host_memory))
  end
  if not is_trainer then
    sentences[#sentences + 1] = ("Simulated with %s, it calls cudaMalloc %s%s."):format(
      flags_of(entry.options),
      times(entry.device_allocations),
      entry.retries > 0 and " and has to empty its cache " .. times(entry.retries) or ""
    )
  end
  if sentences[1] then
    page:paragraph(table.concat(sentences, " "), INDENT)
  end
  if entry.script[1] then
    page:line(INDENT .. "If your script doesn't take that flag, write this in it:")
  end
  for _, line in ipairs(entry.script) do
    page:line(INDENT .. "  " .. line)
  end
end

local function add_survivor(page, position, entry, is_trainer)
  page:line()
  page:item(("%d. %s: %s%s"):format(position, entry.title, saving_of(entry), entry.headroom))
  for _, line in ipairs(entry.paste) do
    page:line(INDENT .. "  " .. line)
  end
  add_cost(page, entry, is_trainer)
  if entry.fails_later_at ~= Job.NULL then
    local warning = "It only delays the OOM: a longer run fails at step %d."
    page:paragraph(warning:format(entry.fails_later_at), INDENT)
  end
  if not entry.survives_either_address_order then
    local warning =
      "Don't rely on it: it fails if the driver hands out addresses in the opposite order."
    page:paragraph(warning, INDENT)
  end
end

local function heading_of(entries, request, any_stopped)
  local parts, changes = #entries[1].names, entries[1].changes_learning
  local verb = request.cut_short and "get the job past the recorded OOM"
    or request.recorded and "get the job through the recorded steps"
    or "get the job through the whole run"
  local enough = any_stopped and "was seen to be enough" or "is enough"
  if changes then
    return ("These %s%s, but change what the job learns:"):format(
      parts > 1 and "combinations " or "",
      verb
    )
  elseif parts == 1 then
    return ("Remedies that %s, least invasive first:"):format(verb)
  elseif parts == 2 then
    return ("No remedy %s alone. Pairs that %s, least invasive first:"):format(enough, verb)
  end
  return ("No remedy or pair %s. Together, these %s:"):format(enough, verb)
end

-- Returns how many have been numbered.
local function add_section(page, heading, entries, before, is_trainer)
  page:line()
  page:paragraph(heading)
  local shown = entries[1].names[2] and math.min(#entries, MOST_COMBINATIONS_SHOWN) or #entries
  for position = 1, shown do
    add_survivor(page, before + position, entries[position], is_trainer)
  end
  if shown < #entries then
    page:line()
    page:line(("--json lists %s."):format(counted(#entries - shown, "more pair")))
  end
  return before + shown
end

local function add_survivors(page, json, request, is_trainer)
  local numbered = 0
  for _, changes_learning in ipairs({ false, true }) do
    local entries = {}
    for _, entry in ipairs(json.remedies) do
      entries[#entries + 1] = entry.changes_learning == changes_learning and entry or nil
    end
    if entries[1] then
      local heading = heading_of(entries, request, json.stopped[1])
      numbered = add_section(page, heading, entries, numbered, is_trainer)
    end
  end
  return numbered
end

local function add_stopped(page, trials)
  page:line()
  local opening = "A limit stopped %s, so it is unknown whether the job fits with these options:"
  page:paragraph(opening:format(counted(#trials, "trial")))
  for position = 1, math.min(#trials, MOST_STOPPED_SHOWN) do
    page:paragraph(flags_of(trials[position].options), INDENT)
  end
  if #trials > MOST_STOPPED_SHOWN then
    page:line(("%s--json lists %d more."):format(INDENT, #trials - MOST_STOPPED_SHOWN))
  end
  page:paragraph(trials[1].stopped)
end

local function add_failures(page, singles, base)
  local same, moved = {}, {}
  for _, attempt in ipairs(singles) do
    local outcome, name = attempt.outcome, attempt.parts[1].remedy.noun
    if outcome.step and outcome.step > base.step then
      moved[#moved + 1] = ("%s (to step %d)"):format(name, outcome.step)
    elseif outcome.step then
      same[#same + 1] = name
    end
  end
  if same[1] or moved[1] then
    page:line()
  end
  if moved[1] then
    page:paragraph(("These only delay the OOM: %s."):format(table.concat(moved, ", ")))
  end
  if same[1] then
    page:paragraph(
      ("These were tried, and aren't enough alone: %s."):format(table.concat(same, ", "))
    )
  end
end

local function add_closest(page, json)
  local closest = json.closest
  page:line()
  if json.stopped[1] then
    return page:paragraph("No remedy was seen to work, but a limit stopped some of the trials.")
  elseif closest == Job.NULL then
    return page:paragraph("No remedy applies to this job's options and version of PyTorch.")
  end
  local with = "The job"
  if closest.title ~= "" then
    with = ("With the closest (%s), the job"):format(closest.title)
  end
  if closest.short_by == Job.NULL then
    local sentence = "No remedy is enough on this GPU. %s also fails on a far larger one."
    page:paragraph(sentence:format(with))
  else
    local sentence = "No remedy is enough on this GPU. %s is still %s short."
    page:paragraph(sentence:format(with, size(closest.short_by)))
  end
end

local function add_diagnosis(page, base, need)
  page:paragraph(base.headline)
  if need then
    local figures =
      "As it is, the job needs %s, and PyTorch can use %s. Its tensors alone peak at %s."
    page:paragraph(figures:format(size(need.usable), size(base.usable), size(need.allocated)))
  end
  if base.cause == "growth" then
    page:paragraph(
      "Memory grows from step to step, so a remedy that doesn't stop the leak only lasts for the "
        .. "steps simulated. 'oomsim run' names the tensors that are kept."
    )
  end
end

local function add_hardware(page, json, numbered, failed_job)
  if json.hardware[1] then
    add_section(page, "With other hardware:", json.hardware, numbered, failed_job.is_trainer)
  elseif not json.remedies[1] and not json.stopped[1] then
    local gpus = failed_job.options.world
      and (", nor are %d of this one"):format(hardware.MOST_GPUS)
    page:paragraph(("No GPU that oomsim knows is enough%s."):format(gpus or ""))
  end
end

---@class Advice
---@field json table
---@field singles Attempt[]
---@field need? Need

---@param page Page
---@param advice Advice
---@param failed_job FailedJob
---@param request table
return function(page, advice, failed_job, request)
  local json, base, is_trainer = advice.json, failed_job.failure, failed_job.is_trainer
  add_diagnosis(page, base, advice.need)
  local numbered = add_survivors(page, json, request, is_trainer)
  if numbered == 0 then
    add_closest(page, json)
  end
  add_hardware(page, json, numbered, failed_job)
  add_failures(page, advice.singles, base)
  if json.stopped[1] then
    add_stopped(page, json.stopped)
  end
  if numbered > 0 and failed_job.job.options.by_name.model then
    page:line()
    page:paragraph(
      "These were simulated in a plain PyTorch loop. Trainer has defaults of its own, so for a job "
        .. "that uses it, run 'oomsim advise trainer'."
    )
  end
end

-- The answer of `fit` as text.
local Job = require("commands.multi_run.job")
local Page = require("commands.multi_run.page")
local host = require("host")
local search = require("commands.multi_run.search")

---@class Found
---@field name string the option's own name
---@field typed string the user's spelling of it
---@field smallest? boolean
---@field is_limited? boolean the user gave the values to search
---@field trials Trial[] by rising value
---@field shown Trial[]
---@field stopped Trial[]
---@field exceptions Trial[] those that fail although they are easier than the best
---@field easiest Trial
---@field best? Trial
---@field beyond? Trial the next harder one
---@field whole_data_set? integer
---@field complete boolean no stopped trial could have changed the answer

local NOUNS = { world = "number of GPUs", seq = "sequence length", gpu = "GPU" }

local function noun_of(found)
  return NOUNS[found.typed] or found.typed
end

local function with_commas(label)
  local digits = label:match("^%d+$")
  return digits and digits:reverse():gsub("%d%d%d", "%0,"):reverse():gsub("^,", "") or label
end

local function labels_of(trials)
  local labels = {}
  for i, trial in ipairs(trials) do
    labels[i] = trial.label
  end
  return table.concat(labels, ", ")
end

local function size_or_dash(bytes)
  return bytes and host.size_text(bytes) or "-"
end

local function add_trials(page, found)
  local rows = { { found.typed, "allocated", "reserved", "headroom" } }
  for i, trial in ipairs(found.shown) do
    local outcome = trial.outcome
    local has_peaks = outcome.spare ~= nil
    rows[i + 1] = {
      trial.label,
      size_or_dash(has_peaks and outcome.peak_allocated),
      size_or_dash(has_peaks and outcome.peak_reserved),
      size_or_dash(outcome.headroom_bytes),
      outcome.verdict,
    }
  end
  page:line()
  page:rows(found.name == "gpu" and "lrrrl" or "rrrrl", rows)
end

local function nothing_fits(found)
  local first, last = found.trials[1], found.trials[#found.trials]
  local any = ("It doesn't fit %s any %s"):format(
    (found.name == "world" or found.name == "gpu") and "on" or "with",
    noun_of(found)
  )
  if found.name == "gpu" then
    return any .. " that was tried."
  elseif first == last then
    return ("It doesn't fit with --%s %s."):format(found.typed, first.label)
  end
  local tried = found.is_limited and " that was tried," or ""
  return ("%s%s from %s to %s."):format(
    any,
    tried,
    with_commas(first.label),
    with_commas(last.label)
  )
end

local function headline_of(found)
  local best, noun = found.best, noun_of(found)
  local extreme = (found.smallest and "The smallest " or "The largest ") .. noun
  if not found.complete then
    local seen = best and ("%s that was seen to fit is %s"):format(extreme, best.label)
      or ("No %s was seen to fit"):format(noun)
    return seen .. ", but a limit stopped the search."
  elseif not best then
    return nothing_fits(found)
  elseif best.value == found.whole_data_set then
    local sentence = "All the %d examples fit in one batch, so this data can't show the limit."
    return sentence:format(best.outcome.about.options.examples)
  elseif found.name ~= "gpu" and not found.beyond then
    return ("The search ended at --%s %s, which still fits."):format(found.typed, best.label)
  end
  local sentence = ("%s that fits is %s, with %s."):format(
    extreme,
    best.label,
    Job.headroom(best.outcome)
  )
  return table.concat({ sentence, best.outcome.headroom_remark }, " ")
end

-- A sentence on the value just past the best one, or nil.
local function explain_boundary(found)
  local beyond, easiest, typed = found.beyond, found.easiest, found.typed
  local is_flat = easiest.outcome.peak_allocated == found.best.outcome.peak_allocated
  if found.best.value == found.whole_data_set then
    return "To find the largest batch of a given length, give --seq in place of --lengths."
  elseif not beyond and is_flat and easiest ~= found.best then
    return ("--%s doesn't change the peak of this job; does another option override it?"):format(
      typed
    )
  elseif not beyond then
    return ("No value beyond it was tried; --vary %s=FIRST..LAST sets the range."):format(typed)
  elseif beyond.outcome.refused then
    return ("The limit isn't memory. At %s: %s"):format(beyond.label, beyond.outcome.refused)
  elseif not search.is_hopeless(beyond.outcome) then
    local hint = "At %s the failing step's tensors would fit, so an allocator setting may save it; "
    return hint:format(beyond.label) .. "'oomsim advise' tries them."
  end
end

local function explain_stopped(found)
  local sentence = "It is unknown whether --%s %s fits, as a limit ended the run: %s"
  return sentence:format(found.typed, labels_of(found.stopped), found.stopped[1].outcome.stopped)
end

local function explain_failure(found)
  local advice = "'oomsim advise' tries other ways to save memory."
  if found.smallest or found.name:find("batch") or found.name == "seq" then
    return advice
  end
  return "If larger values need less memory, as with sharding, add --smallest. " .. advice
end

local function add_warnings(page, found)
  local warnings = {}
  if found.exceptions[1] then
    local side = found.smallest and "larger" or "smaller"
    local sentence = "Not every %s %s fits: it fails with %s."
    warnings[1] = sentence:format(side, noun_of(found), labels_of(found.exceptions))
  end
  if found.stopped[1] then
    warnings[#warnings + 1] = explain_stopped(found)
  end
  if found.complete and not found.best then
    warnings[#warnings + 1] = explain_failure(found)
  elseif found.complete and found.name ~= "gpu" then
    warnings[#warnings + 1] = explain_boundary(found)
  end
  if warnings[1] then
    page:line()
    page:paragraph(table.concat(warnings, " "))
  end
end

---@param found Found
---@return Page
return function(found)
  local page = Page.new()
  page:paragraph(headline_of(found))
  add_trials(page, found)
  add_warnings(page, found)
  return page
end

-- A scenario or a recording with the user's options, to be run with changes.
local fail = require("fail")
local host = require("host")
local runs = require("commands.multi_run.runs")
local words = require("words")

---@class Outcome the keys of outcome.h, with `verdict`, `headline`, `headroom_remark`, `about`, and
--- for an OOM `batch` and the sites of the `request` and of the `largest` tensors.
--- A run that was refused or stopped has only `fits`, `verdict`, and one of the two fields below.
---@field fits boolean it was seen to fit
---@field refused? string why the options were refused
---@field stopped? string which limit ended the run; it is then unknown whether it fits

---@class Job
---@field options table the set of options that the source declares
---@field words string[]
---@field words_for? fun(changes: table): string[] where a change is not simply a flag
---@field on_windows? boolean the log of --like shows it
---@field stopped table<string, { options: table, stopped: string }> the trials that a limit ended
local Job = {}
Job.__index = Job

--- The host writes any function as JSON's null, which a nil in a table can't stand for.
function Job.NULL() end

local MiB = 1 << 20
local MOST_SEEDS = 1000
-- How much larger a device with room is. It is finite so that a leaking job still ends.
local ROOM_FACTOR, MOST_ROOM = 64, 1 << 50

---@param request { words: string[], recorded?: table, placeholders?: string[], seeds?: integer }
---@return Job
function Job.new(request)
  local is_recording = request.recorded or request.placeholders
  local options = is_recording and require("recording").option_set(request)
    or require("scenario").load().options
  local job = { options = options, words = request.words, seeds = request.seeds, stopped = {} }
  job.on_windows = request.on_windows
  return setmetatable(job, Job)
end

--- The options as given, before the scenario resolves them, and who chose each.
---@return table<string, any> values
---@return table<string, "scenario"|"user"> chosen
function Job:given()
  return self.options:parse(self.words)
end

local function outcome_of(line)
  local run = runs.get(line)
  if run.result then
    return run.result
  end
  local kind = run.stopped and "stopped" or "refused"
  return { fits = false, [kind] = run.fault, verdict = kind }
end

-- One seed that fails decides the outcome, even if another seed was stopped.
local function severity(outcome)
  return outcome.fits and 1 or outcome.stopped and 2 or outcome.refused and 4 or 3
end

local function is_worse(a, b)
  if severity(a) ~= severity(b) then
    return severity(a) > severity(b)
  end
  return a.fits and a.spare < b.spare or a.step and a.step < b.step
end

-- The seed that reserves most needn't be the one with the least headroom.
local function with_least_headroom(worst, outcomes)
  local tightest, copy = worst, {}
  for _, outcome in ipairs(outcomes) do
    if outcome.headroom_bytes < tightest.headroom_bytes then
      tightest = outcome
    end
  end
  for key, value in pairs(worst) do
    copy[key] = value
  end
  for _, key in ipairs({ "headroom_bytes", "headroom_remark", "too_close_to_call", "verdict" }) do
    copy[key] = tightest[key]
  end
  return copy
end

-- Most failures show with the first seed already, and then the other seeds aren't run.
function Job:worst_over_seeds(line)
  if self.seeds > MOST_SEEDS then
    fail("--seeds takes at most %d here; 'oomsim sweep' takes more", MOST_SEEDS)
  end
  local first, lines = self:given().seed, {}
  for i = 1, self.seeds do
    lines[i] = runs.line(line, { seed = first + i - 1 })
  end
  local worst = outcome_of(lines[1])
  local outcomes = worst.fits and runs.map(lines, outcome_of) or {}
  for _, outcome in ipairs(outcomes) do
    worst = is_worse(outcome, worst) and outcome or worst
  end
  return worst.headroom_bytes and with_least_headroom(worst, outcomes) or worst
end

function Job:line(changes)
  if not self.words_for then
    return runs.line(self.words, changes)
  end
  local more = self.words_for(changes)
  return table.move(more, 1, #more, #self.words + 1, runs.line(self.words, {}))
end

--- With --seeds, the worst over them.
---@param changes? table<string, any>
---@return Outcome
function Job:outcome(changes)
  local line = self:line(changes or {})
  local outcome = self.seeds and self:worst_over_seeds(line) or outcome_of(line)
  if outcome.stopped then
    self.stopped[table.concat(line, "\0")] = { options = changes, stopped = outcome.stopped }
  end
  return outcome
end

--- The trials so far that a limit ended, in an order that doesn't depend on the threads.
---@return { options: table<string, any>, stopped: string }[]
function Job:stopped_trials()
  local trials = {}
  for i, line in ipairs(words.sorted_keys(self.stopped)) do
    trials[i] = self.stopped[line]
  end
  return trials
end

--- The job as it is. Without its outcome there is nothing to say, so that is an error.
---@return Outcome
function Job:unchanged()
  local outcome = self:outcome()
  local fault = outcome.refused or outcome.stopped
  return fault and fail("%s", fault) or outcome
end

--- The changes that give the job another capacity, and leave the rest of its device as it is.
---@param capacity integer
---@param changes? table<string, any> to start from
---@return table<string, any>
function Job:with_capacity(capacity, changes)
  local about = self:unchanged().about
  local all = { capacity = capacity, outside = about.outside, gpu = about.gpu }
  for name, value in pairs(changes or {}) do
    all[name] = value
  end
  return all
end

--- The same, by the usable memory. A memory fraction limits that in proportion to the capacity.
---@param usable integer
---@param changes? table<string, any>
---@return table<string, any>
function Job:with_usable(usable, changes)
  local base = self:unchanged()
  local capacity, outside = base.about.capacity, base.about.outside
  local by_fraction = base.usable < capacity - outside and usable * (capacity / base.usable) or 0
  return self:with_capacity(math.max(usable + outside, math.ceil(by_fraction)), changes)
end

--- The outcome on a far larger device, where a job that dies shows its real peak.
---@param changes? table<string, any>
---@return Outcome
function Job:with_room(changes)
  local base = self:unchanged()
  local room = math.max(base.about.capacity, base.demand or 0, MiB)
  return self:outcome(self:with_capacity(math.min(room * ROOM_FACTOR, MOST_ROOM), changes))
end

--- As in "1.20 GiB of headroom".
---@param outcome Outcome of a run that fits
---@return string
function Job.headroom(outcome)
  if not outcome.headroom_bytes then
    return "a headroom that depends on the GPU"
  end
  local headroom = host.size_text(outcome.headroom_bytes) .. " of headroom"
  return outcome.too_close_to_call and headroom .. ", which is too close to call" or headroom
end

local FIGURES = "step cause peak_allocated peak_reserved spare headroom_bytes refused stopped"

--- What --json shows of an outcome.
---@param outcome Outcome
---@param into? table
---@return table
function Job.figures(outcome, into)
  into = into or {}
  into.fits = outcome.stopped and Job.NULL or outcome.fits
  into.too_close_to_call = outcome.too_close_to_call or false
  for key in FIGURES:gmatch("%S+") do
    into[key] = outcome[key] or Job.NULL
  end
  return into
end

return Job

-- Cuts a script into tapes and hands them to the engine. Ordinary code makes a new tape for every
-- step, and parts.lua has those that are remembered.
local blocks = require("sim.blocks")
local fail = require("fail")
local host = require("host")
local option_names = require("sim.option_names")
local recorder = require("sim.recorder")
local state = require("sim.state")

---@class Place how far the script has come
---@field state State of rank 0
---@field variables string their values, packed as the host gives them
---@field by_rank? Place[]|false when the ranks differ

local steps = {
  ranks = 1,
  --- Runs as each tape ends. Autograd replaces it.
  before_cut = function() end,
}

local LONGEST_CYCLE = 100000

---@type Place
local now = { state = state.capture(), variables = "" }
local in_cells = now -- the place that the cells show, or nil
local in_part, started = false, false
local only_parts = false -- then no ordinary code looks at the cells, and they may lag behind
local notes, noted, notes_of_part = {}, {}, {}
local options, resolved = {}, {}
local finished, planned = 0, 0

---@param ranks integer
---@param first_notes string[] the assumptions made before the script runs
---@param values table<string, any> the options
function steps.start(ranks, first_notes, values)
  steps.ranks, notes, started, options = ranks, first_notes, true, values
end

--- Gives the result the value that an option came to, where the job worked it out.
---@param name string
---@param value any
function steps.resolve(name, value)
  resolved[name] = value
  local all = {}
  for _, layer in ipairs({ options, resolved }) do
    for key, item in pairs(layer) do
      all[key] = item
    end
  end
  host.about("options", all)
end

---@param sentence string
function steps.note(sentence)
  if in_part then
    notes_of_part[#notes_of_part + 1] = sentence
  end
  if not noted[sentence] and started then
    noted[sentence], notes[#notes + 1] = true, option_names.respell(sentence)
    host.about("notes", notes)
  end
end

---@return boolean
function steps.in_part()
  return in_part
end

local function update_cells()
  if not in_cells or in_cells.state ~= now.state or in_cells.variables ~= now.variables then
    state.restore(now.state, { ("j"):rep(#now.variables // 8):unpack(now.variables) })
    in_cells = now
  end
end

---@return Place
function steps.place()
  return now
end

--- Compares rank 0 alone.
---@param a Place
---@param b Place
---@return boolean
function steps.same_place(a, b)
  return a.state.fingerprint == b.state.fingerprint and a.variables == b.variables
end

---@param place Place
function steps.move_to(place)
  now = place
  if not only_parts then
    update_cells()
  end
end

local function cut()
  steps.before_cut()
  blocks.end_tape(in_part)
  local reached, values = state.capture()
  recorder.cut()
  return reached, values
end

--- Hands over what ordinary code has recorded.
function steps.submit()
  if in_part then
    fail("a function made by sim.part can't end a step or call another such function")
  elseif recorder.count() > 0 or state.has_changed() then
    if now.by_rank then
      fail("the ranks have kept different tensors, so only functions made by sim.part can follow")
    elseif only_parts then
      fail("with a period, the body of sim.steps may only call functions made by sim.part")
    end
    local reached, values = cut()
    now = { state = reached, variables = ("j"):rep(#values):pack(table.unpack(values)) }
    in_cells = now
    host.play(host.finish_tape())
  end
end

function steps.enter_part()
  in_part, notes_of_part, in_cells = true, {}, nil
end

---@return State reached
---@return integer[] values of its variables
---@return string notes one a line
function steps.leave_part()
  local reached, values = cut()
  in_part = false
  return reached, values, table.concat(notes_of_part, "\n")
end

---@param ends_step boolean
function steps.end_round(ends_step)
  steps.submit()
  host.end_round(ends_step)
  finished = finished + (ends_step and 1 or 0)
end

-- Runs one period. If it ends in the state that it began in, the engine repeats it by itself.
local function run_cycle(body, period, last)
  steps.submit()
  local before = now
  host.begin_cycle()
  for _ = 1, period do
    body(finished + 1)
    steps.end_round(true)
  end
  local repeats = not before.by_rank and not now.by_rank and steps.same_place(before, now)
  local times = repeats and (last - finished) // period or 0
  if host.repeat_cycle(times, period) then
    finished = finished + times * period
  end
end

---@param count integer
function steps.plan(count)
  planned = math.max(planned, count)
  host.plan(planned)
end

---@param count integer
---@param body fun(step: integer)
---@param period? number
function steps.run(count, body, period)
  steps.submit()
  only_parts = period ~= nil
  local last = finished + count
  steps.plan(last)
  while finished < last do
    if period and period <= LONGEST_CYCLE and last - finished >= 2 * period then
      run_cycle(body, period, last)
    else
      body(finished + 1)
      steps.end_round(true)
    end
  end
  only_parts = false
  update_cells()
end

--- Tells the guard against endless scripts that this one is getting somewhere. Only a loop that is
--- sure to end may call it.
---@type fun()
steps.restart_work_count = host.restart_work_count

--- The same, and it shows how far a loop within a step has come.
---@type fun(unit: string, done: integer, total: integer)
steps.progress = host.progress

--- Whether the run is only to list its batches, for `oomsim shrink`.
---@return boolean
function steps.only_lists()
  return host.steps_to_list() > 0
end

function steps.finish()
  steps.submit()
end

return steps

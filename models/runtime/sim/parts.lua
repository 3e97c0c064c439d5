-- Plays parts. A part is a function whose events are remembered: in the same state, the host makes
-- its tape from what it did before, and Lua isn't run.
--
-- Once a part has met different inputs, it is run with formulas in place of its integer input and
-- of the state's variables. What it did then serves every input that takes the same path.
local fail = require("fail")
local host = require("host")
local state = require("sim.state")
local steps = require("sim.steps")

local same_place = steps.same_place

---@class Part
---@field body fun(input: any): string?
---@field number integer by which the host knows it
---@field is_shared boolean
---@field continues? boolean its phase and its label go on into the next part
---@field recordings integer
---@field first_input any
local Part = {}
Part.__index = Part

-- Formulas make a recording slower, and the first steps of a job of one shape don't need them.
local RECORDINGS_WITHOUT_FORMULAS = 4
local MOST_KNOWN_CELLS = 1 << 22

local known_states, known_cells, unnamed_parts = {}, 0, 0

local function wants_formulas(part, input, variables)
  part.recordings = part.recordings + 1
  if part.recordings == 1 then
    part.first_input = input
  elseif input ~= part.first_input then
    part.recordings = math.huge
  end
  return variables ~= "" or part.recordings > RECORDINGS_WITHOUT_FORMULAS
end

-- A script that never returns to a state would otherwise keep them all.
local function make_room_for_a_state()
  if known_cells > MOST_KNOWN_CELLS then
    known_states, known_cells = {}, 0
    host.forget_cases()
  end
end

local function known_as(reached)
  if not known_states[reached.fingerprint] then
    known_states[reached.fingerprint] = reached
    known_cells = known_cells + reached.count + #reached.storages + 16
  end
  return known_states[reached.fingerprint]
end

local function record(part, input, from, variables)
  host.flush()
  make_room_for_a_state()
  local has_formulas = wants_formulas(part, input, variables)
  local seen_input, seen_variables =
    host.begin_part(part.number, from.fingerprint, input, variables, has_formulas)
  state.restore(from, seen_variables)
  steps.enter_part()
  local label = part.body(seen_input)
  local reached, values, notes = steps.leave_part()
  local tape, next_variables, is_stored =
    host.finish_part(label, reached.fingerprint, values, notes, part.is_shared, part.continues)
  return tape, next_variables, is_stored and known_as(reached) or reached
end

--- The part's tape, and the variables and the state that it leads to.
local function outcome(part, input, from, variables)
  if type(input) == "table" or type(input) == "function" then
    fail(
      "the input of a sim.part function is a number, a string or a boolean, not a %s",
      type(input)
    )
  end
  local tape, next_variables, to, notes =
    host.replay(part.number, from.fingerprint, input, variables, known_states, part.is_shared)
  if not tape then
    return record(part, input, from, variables)
  elseif notes then
    for sentence in notes:gmatch("[^\n]+") do
      steps.note(sentence)
    end
  end
  return tape, next_variables, to
end

local function play_on_all(part, input, now)
  local tape, variables, to = outcome(part, input, now.state, now.variables)
  host.play(tape)
  return { state = to, variables = variables }
end

-- Ranks that are in the same place and have the same input share one outcome.
local function play_on_each(part, inputs, shared_input, now)
  local tapes, places, differ, first_rank_with = {}, {}, false, {}
  for rank = 1, steps.ranks do
    local input = inputs and inputs[rank] or shared_input
    local from = now.by_rank and now.by_rank[rank] or now
    local twin = first_rank_with[input]
    if twin and (not now.by_rank or same_place(from, now.by_rank[twin])) then
      tapes[rank], places[rank] = tapes[twin], places[twin]
    else
      local tape, variables, to = outcome(part, input, from.state, from.variables)
      tapes[rank], places[rank] = tape, { state = to, variables = variables }
      first_rank_with[input] = rank
      differ = differ or not same_place(places[rank], places[1])
    end
  end
  host.play(tapes)
  return { state = places[1].state, variables = places[1].variables, by_rank = differ and places }
end

--- Plays the part on every rank.
---@param input? number|string|boolean|any[] or a list with one for each rank
function Part:__call(input)
  steps.submit()
  local now = steps.place()
  if type(input) == "table" then
    if #input ~= steps.ranks then
      fail(
        "a sim.part function needs one input for each of the %d ranks, not %d",
        steps.ranks,
        #input
      )
    end
    steps.move_to(play_on_each(self, input, false, now))
  elseif now.by_rank then
    steps.move_to(play_on_each(self, nil, input or false, now))
  else
    steps.move_to(play_on_all(self, input or false, now))
  end
end

--- Plays the part and catches an OOM in it. All that the part allocated is then freed again.
---@return boolean fitted
function Part:try(input)
  steps.submit()
  local before = steps.place()
  self(input)
  if host.try_last() then
    return true
  end
  steps.move_to(before)
  return false
end

---@param body fun(input: any): string? may return a label for its batch, as in "8 x 512"
---@param shared_as? string a promise that any run's part of this name does the same
---@return Part
return function(body, shared_as)
  unnamed_parts = unnamed_parts + 1
  local number = shared_as and host.name_part(tostring(shared_as)) or unnamed_parts
  return setmetatable(
    { body = body, number = number, is_shared = shared_as and true or false, recordings = 0 },
    Part
  )
end

-- What a script carries from one tape to the next: gradients, optimizer state, flags.
--
-- All of it lives in cells, which are fields of tables that are set through state.set. A storage
-- that a cell holds at the end of a tape is kept, and one that no cell holds any more is freed.
-- Two moments whose cells agree are one state, and what follows either of them is the same.
local fail = require("fail")
local recorder = require("sim.recorder")

local touch = recorder.touch

---@class State
---@field values any[] of the cells that existed then
---@field count integer
---@field storages Storage[]
---@field fingerprint integer
---@field transitions table for the parts

local state = {
  --- Calls `visit` with each storage that a tensor's autograd graph holds. Autograd replaces it.
  ---@type fun(tensor: table, visit: fun(storage: Storage))
  visit_graph = nil,
}

local owners, keys, initial_values, cells_of = {}, {}, {}, {}
local numbers, next_number = { [true] = 1, [false] = 2 }, 3
local kept, changed = {}, false

local function visit_storages(value, visit)
  if value.storage then
    visit(value.storage)
    if value.grad_fn then
      state.visit_graph(value, visit)
    end
  else
    for _, item in ipairs(value) do
      if type(item) ~= "table" then
        fail("a list that is kept may hold only tensors and lists of them")
      end
      visit_storages(item, visit)
    end
  end
end
state.visit_storages = visit_storages

--- Sets owner[key] to a tensor, a list of tensors, a plain value or nil. The tensors of a list are
--- only kept alive: their shapes are no part of the state, so later code must not depend on them.
function state.set(owner, key, value)
  local cells, old = cells_of[owner], owner[key]
  if not cells then
    cells = {}
    cells_of[owner] = cells
  end
  if not cells[key] then
    local index = #owners + 1
    cells[key], owners[index], keys[index], initial_values[index] = true, owner, key, old
  end
  if type(old) == "table" then
    visit_storages(old, touch)
  end
  if type(value) == "table" then
    visit_storages(value, touch)
  end
  owner[key], changed = value, true
end

---@return boolean whether a cell has been set since the last tape ended
function state.has_changed()
  return changed
end

-- Gives each storage that is newly kept the lowest free slot. These slots are 1, 5, 9 and so on.
local function settle_storages()
  local storages, held, taken = {}, {}, {}
  local function hold(storage)
    if storage.slot ~= 0 and not held[storage] and not storage.owned then
      storages[#storages + 1], held[storage], taken[storage.slot or 0] = storage, true, true
    end
  end
  for i = 1, #owners do
    local value = owners[i][keys[i]]
    if type(value) == "table" then
      visit_storages(value, hold)
    end
  end
  for _, storage in ipairs(kept) do
    if not held[storage] and storage.slot ~= 0 then
      recorder.release(storage)
    end
  end
  local slot = 1
  for _, storage in ipairs(storages) do
    if not storage.slot then
      while taken[slot] do
        slot = slot + 4
      end
      storage.slot, taken[slot] = slot, true
    end
  end
  return storages
end

local fingerprint

local function mix(number)
  fingerprint = (fingerprint ~ number) * 0x9E3779B97F4A7C15
  fingerprint = fingerprint ~ (fingerprint >> 32)
end

local function mix_slot(storage)
  mix(storage.slot or -1)
end

local function mix_plain(value)
  if math.type(value) == "integer" then
    return mix(value * 2)
  end
  if not numbers[value] then
    numbers[value], next_number = next_number, next_number + 1
  end
  mix(numbers[value] * 2 + 1)
end

local function mix_value(value)
  if type(value) ~= "table" then
    return mix_plain(value)
  end
  visit_storages(value, mix_slot)
  if value.shape then
    mix(value.storage.bytes + value.dtype.number)
    for _, size in ipairs(value.shape) do
      mix(size)
    end
  end
end

--- Call it as a tape ends. Keeps and frees storages, and returns the state.
---@return State
function state.capture()
  kept, changed, fingerprint = settle_storages(), false, 0
  local values = {}
  for i = 1, #owners do
    local value = owners[i][keys[i]]
    values[i] = value
    if value ~= initial_values[i] then
      mix(i)
      mix_value(value == nil and "nil" or value)
    end
  end
  return { values = values, count = #owners, storages = kept, fingerprint = fingerprint }
end

--- Sets every cell as it was in a state.
---@param wanted State
function state.restore(wanted)
  local values, count = wanted.values, wanted.count
  for i = 1, #owners do
    owners[i][keys[i]] = (i <= count and values or initial_values)[i]
  end
  kept = wanted.storages
end

return state

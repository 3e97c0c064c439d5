-- Storages whose lifetimes the script states itself, with sim.alloc and sim.free.
local fail = require("fail")
local recorder = require("sim.recorder")

local blocks = {}

-- Their slots are 3, 7, 11 and so on.
local spare_slots, next_slot = {}, 3
local new_blocks, freed_slots = {}, {}

---@param storage Storage
function blocks.allocate(storage)
  storage.owned, storage.storage, storage.last = true, storage, 0
  recorder.allocate(storage)
  if storage.bytes > 0 then
    new_blocks[#new_blocks + 1] = storage
  end
end

---@param block any
---@param action string
function blocks.check_alive(block, action)
  if type(block) ~= "table" or not block.owned then
    fail("%s takes what sim.alloc returned, not a %s", action, type(block))
  elseif block.freed then
    fail("%s: this block is freed already", action)
  end
end

---@param in_part boolean
function blocks.free(block, in_part)
  blocks.check_alive(block, "sim.free")
  if block.slot and block.bytes > 0 and (in_part or block.slot == 0) then
    fail(
      "sim.free: a sim.part function is replayed, so it can free only its own blocks, and only it "
        .. "can free them"
    )
  end
  recorder.touch(block)
  block.freed = true
  if block.slot and block.slot > 0 then
    recorder.release(block)
    freed_slots[#freed_slots + 1] = block.slot
  end
end

---@return integer
function blocks.count_new()
  return #new_blocks
end

local function take_slot()
  if #spare_slots == 0 then
    spare_slots[1], next_slot = next_slot, next_slot + 4
  end
  return table.remove(spare_slots)
end

--- Call it as a tape ends. What a part leaves unfreed is a leak, each time that it is played.
---@param in_part boolean
function blocks.end_tape(in_part)
  table.move(freed_slots, 1, #freed_slots, #spare_slots + 1, spare_slots)
  for _, block in ipairs(new_blocks) do
    if not block.freed and not block.slot then
      block.slot = in_part and 0 or take_slot()
    end
  end
  new_blocks, freed_slots = {}, {}
end

return blocks

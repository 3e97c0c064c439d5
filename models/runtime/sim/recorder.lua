-- Records a stretch of the script as a list of events, from which the host makes a tape.
--
-- Nothing here frees. Each storage notes its last use, and the host places the free right after it,
-- which is where Python's reference count would fall to zero. A storage outlives its stretch only
-- by getting a slot.
local fail = require("fail")
local host = require("host")

---@class Storage
---@field bytes integer
---@field site integer
---@field category? string temporaries, unless it says otherwise
---@field last integer the clock at its last use
---@field slot? integer where the host keeps it between tapes; 0 when it stays for good
---@field stream? integer
---@field rank? integer the one rank that has it, if not all do

local recorder = {}

local LARGEST_SIZE = 1 << 50
local records, released, stream_uses = {}, {}, {}
local base, clock, other_events = 1, 1, 0
local stream, rank, muted

---@param storage Storage
function recorder.allocate(storage)
  local bytes = storage.bytes
  if bytes == 0 or muted then
    storage.slot = 0
    return
  elseif bytes < 0 or bytes > LARGEST_SIZE then
    fail("a tensor can't be larger than 1 PiB")
  end
  clock = clock + 1
  records[clock - base], storage.last = storage, clock
  if stream or rank then
    storage.stream, storage.rank = stream, rank
  end
end

---@return integer
function recorder.now()
  return clock
end

--- While muted, the script runs on but nothing is allocated.
---@param on boolean
function recorder.mute(on)
  muted = on
end

---@return boolean?
function recorder.is_muted()
  return muted
end

local function check_kept(storage)
  if storage.on_host then
    fail("a parameter is still on the CPU; call model:cuda() first")
  elseif not storage.slot then
    fail(
      "this tensor was freed when an earlier step or sim.part function ended; sim.keep would have "
        .. "kept it"
    )
  end
end

--- Notes that a storage is still in use.
---@param storage Storage
function recorder.touch(storage)
  if storage.last < base then
    check_kept(storage)
  end
  storage.last = clock
end

local touch = recorder.touch

--- The same for the storages of up to four tensors. Nearly every op ends here.
---@param a Tensor
---@param b? Tensor|false
---@param c? Tensor|false
---@param d? Tensor|false
function recorder.touch_tensors(a, b, c, d)
  a = a.storage
  if a.last < base then
    check_kept(a)
  end
  a.last = clock
  if b then
    touch(b.storage)
  end
  if c then
    touch(c.storage)
  end
  if d then
    touch(d.storage)
  end
end

--- Sets the stream and the rank of the storages to come, and returns the settings before.
---@param new_stream? integer
---@param new_rank? integer
function recorder.place(new_stream, new_rank)
  local old_stream, old_rank = stream, rank
  stream, rank = new_stream, new_rank
  return old_stream, old_rank
end

---@return integer? stream
---@return integer? rank
function recorder.placement()
  return stream, rank
end

---@param event { kind: "sync"|"empty_cache"|"mark"|"record_stream" }
function recorder.add(event)
  clock, other_events = clock + 1, other_events + 1
  records[clock - base] = event
end

---@param storage Storage
---@param other_stream integer
function recorder.record_stream(storage, other_stream)
  local event = { kind = "record_stream", stream = other_stream, rank = storage.rank or rank }
  recorder.add(event)
  recorder.touch(storage)
  stream_uses[event] = storage
end

--- Frees, at its last use, a storage from an earlier stretch.
---@param storage Storage
function recorder.release(storage)
  released[#released + 1] = storage
end

---@return integer events recorded so far in this stretch
function recorder.count()
  return clock - base + #released
end

---@return integer
function recorder.count_storages()
  return clock - base - other_events
end

local function resolve_stream_uses()
  local own_slots = {}
  for index, record in ipairs(records) do
    own_slots[record] = index * 2
  end
  for event, storage in pairs(stream_uses) do
    event.slot = own_slots[storage] or storage.slot
  end
  stream_uses = {}
end

--- Ends the stretch, and leaves the host with a draft of its tape.
function recorder.cut()
  if next(stream_uses) then
    resolve_stream_uses()
  end
  host.build_tape(records, released, base)
  clock = clock + 1
  records, released, base, other_events = {}, {}, clock, 0
end

return recorder

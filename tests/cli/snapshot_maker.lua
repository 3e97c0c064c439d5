-- Builds small snapshots by hand, as pickles of protocol 2.
local maker = {}

local function encode(value)
  if math.type(value) == "integer" then
    return string.pack("<BBi8", 0x8a, 8, value)
  elseif type(value) == "string" then
    return "X" .. string.pack("<s4", value)
  elseif type(value) == "boolean" then
    return value and "\x88" or "\x89"
  end
  local keys, parts = {}, {}
  for key in pairs(value) do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  local is_dict = type(keys[1]) == "string"
  for i, key in ipairs(keys) do
    parts[i] = (is_dict and encode(key) or "") .. encode(value[key])
  end
  return (is_dict and "}(" or "](") .. table.concat(parts) .. (is_dict and "u" or "e")
end

function maker.pickle(value)
  return "\x80\x02" .. encode(value) .. "."
end

function maker.free(size)
  return { size = size, state = "inactive" }
end

function maker.used(size, frames)
  return { size = size, requested_size = size, state = "active_allocated", frames = frames }
end

function maker.segment(address, blocks, device)
  local total = 0
  for _, block in ipairs(blocks) do
    total = total + block.size
  end
  return { address = address, total_size = total, blocks = blocks, device = device, stream = 0 }
end

function maker.entry(action, address, size, frames)
  return { action = action, addr = address, size = size, stream = 0, frames = frames }
end

function maker.frame(filename, line, name)
  return { filename = filename, line = line, name = name }
end

return maker

-- Checks every key of a ds_config, and collects the values of those that are modelled.
local fail = require("fail")
local host = require("host")
local keys = require("training.deepspeed.keys")
local sim = require("sim")
local words = require("words")

local LARGEST_COUNT = 1 << 46
local KINDS = { count = 'a whole number or "auto"', switch = "true or false", text = "a string" }

-- Counts are usually written as 5e8, and a limit that is meant as none may be far larger.
local function value_of_kind(value, kind)
  if value == "auto" then
    return value
  elseif kind == "count" then
    local number = type(value) ~= "boolean" and type(value) ~= "table" and tonumber(value)
    return number and number >= 0 and math.tointeger(math.min(number, LARGEST_COUNT)) or nil
  elseif type(value) == (kind == "switch" and "boolean" or "string") then
    return value
  end
end

local function is_off(value)
  if type(value) == "table" then
    return next(value) == nil or value.enabled == false
  end
  return value == false or value == 0
end

-- DeepSpeed passes over an unknown key at the top level, and refuses one in zero_optimization.
local function take_unknown(origin, written, key)
  local known = {}
  for _, kind in ipairs({ "modelled", "harmless", "named", "refused", "sections" }) do
    local list = words.sorted_keys(keys[kind])
    table.move(list, 1, #list, #known + 1, known)
  end
  local nearest = host.nearest(key, known)
  local hint = nearest and ("; did you mean '%s'?"):format(nearest)
  if key:find("^zero_optimization%.") then
    fail("%s: '%s' isn't a key of DeepSpeed%s", origin, written, hint or "")
  end
  sim.note(("In the ds_config, '%s' isn't known, and is left out%s"):format(written, hint or "."))
end

local function take_value(values, origin, written, value)
  local key = keys.respelt(written)
  if keys.modelled[key] then
    values[key] = value_of_kind(value, keys.modelled[key])
    if values[key] == nil then
      fail("%s: '%s' must be %s", origin, written, KINDS[keys.modelled[key]])
    end
  elseif keys.refused[key] ~= nil then
    if value ~= keys.refused[key] and not is_off(value) or key:find("ratio$") and value == 0 then
      fail("%s: '%s' changes memory and isn't modelled; oomsim record can run it", origin, written)
    end
  elseif keys.named[key] then
    if not is_off(value) then
      sim.note(("In the ds_config, '%s' %s."):format(written, keys.named[key]))
    end
  elseif not keys.harmless[key] then
    take_unknown(origin, written, key)
  end
end

local function take_section(values, origin, prefix, section)
  for _, name in ipairs(words.sorted_keys(section)) do
    local written, value = prefix .. name, section[name]
    if not keys.sections[keys.respelt(written)] then
      take_value(values, origin, written, value)
    elseif type(value) == "table" and #value == 0 then
      take_section(values, origin, written .. ".", value)
    else
      fail("%s: '%s' must be a JSON object", origin, written)
    end
  end
  return values
end

---@param text string
---@param origin string what errors call it
---@return table<string, any> values by the keys' names in keys.lua
return function(text, origin)
  local decoded, fault = host.decode(text)
  if decoded == nil and type(fault) == "string" then
    fail("%s: %s", origin, fault)
  elseif not text:match("^%s*{") then
    fail('%s: line 1: it must be a JSON object, as in {"zero_optimization": {"stage": 2}}', origin)
  end
  return take_section({}, origin, "", decoded)
end

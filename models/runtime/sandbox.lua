-- The world that a scenario sees. It can't run programs, write files or load bytecode, since the
-- host never opens those libraries. Here go the things that would differ from run to run.
local fail = require("fail")
local host = require("host")
local key_order = require("sim.key_order")
local words = require("words")

local sandbox = {}

local PRIVATE_MODULES = words.set("host sandbox scenario recording _G")
local PLAIN_GLOBALS = words.set([[assert error getmetatable ipairs rawequal rawget rawlen rawset
  select tonumber type utf8 _VERSION]])
local key_precedes, ordered_keys = key_order.precedes, key_order.keys

local function ordered_pairs(map)
  local keys, position = ordered_keys(map), 0
  return function()
    repeat
      position = position + 1
    until keys[position] == nil or map[keys[position]] ~= nil
    return keys[position], map[keys[position]]
  end
end

local function ordered_next(map, previous)
  for _, key in ipairs(ordered_keys(map)) do
    if previous == nil or key_precedes(previous, key) then
      return key, map[key]
    end
  end
end

-- table.sort takes pivots from the clock, which would shuffle items that compare equal.
local function stable_sort(list, precedes)
  if not precedes then
    return table.sort(list)
  end
  local items, order = table.move(list, 1, #list, 1, {}), {}
  for i = 1, #items do
    order[i] = i
  end
  table.sort(order, function(a, b)
    return precedes(items[a], items[b]) or a < b and not precedes(items[b], items[a])
  end)
  for i, position in ipairs(order) do
    list[i] = items[position]
  end
end

local function without_address(value)
  return (tostring(value):gsub("^(%a+): [%a:]*%s?0x%x+$", "%1"))
end

local function unless_stopping(succeeded, ...)
  if not succeeded and host.stopping() then
    error(..., 0)
  end
  return succeeded, ...
end

local function copy(library, changes)
  for key, value in pairs(library) do
    changes[key] = changes[key] or value
  end
  return changes
end

local REPLACEMENTS = {
  pairs = ordered_pairs,
  next = ordered_next,
  tostring = without_address,
  pcall = function(...)
    return unless_stopping(pcall(...))
  end,
  xpcall = function(body, handler, ...)
    local function handle(fault)
      return host.stopping() and fault or handler(fault)
    end
    return unless_stopping(xpcall(body, handle, ...))
  end,
  setmetatable = function(object, metatable)
    if type(metatable) == "table" and rawget(metatable, "__gc") ~= nil then
      fail("__gc is not available, since the garbage collector must not decide anything")
    end
    return setmetatable(object, metatable)
  end,
  print = function(...)
    local parts = table.pack(...)
    for i = 1, parts.n do
      parts[i] = without_address(parts[i])
    end
    host.log(table.concat(parts, " "))
  end,
}

local function refuse_missing(_, name)
  if name == "os" or name == "io" or name == "dofile" or name == "loadfile" or name == "debug" then
    fail("'%s' is not available: a scenario can't run programs or touch files", name)
  end
end

-- What to do with a file that was given in a scenario's place, by its suffix.
local SHELL_SCRIPT = "It looks like a shell script; paste its launch command after "
  .. "`oomsim run trainer`"
local LOG = "It looks like a log; `oomsim explain` reads those"
local LENGTHS = "It looks like a file of lengths; give it as `oomsim run train --lengths FILE`"
local OTHER_FILES = {
  py = "It looks like a Python script; `oomsim record -- python FILE` runs those",
  sh = SHELL_SCRIPT,
  sbatch = SHELL_SCRIPT,
  slurm = SHELL_SCRIPT,
  log = LOG,
  out = LOG,
  err = LOG,
  csv = LENGTHS,
  tsv = LENGTHS,
}

---@param text string
---@param path string
---@param environment table
---@return function
function sandbox.compile(text, path, environment)
  local chunk, fault = host.compile((text:gsub("^#", "--")), "@" .. path, environment)
  local other = OTHER_FILES[path:match("%.(%a+)$")]
  if not chunk and other then
    fail("%s: it isn't a scenario or a job file. %s", path, other)
  elseif not chunk then
    -- Lua shortens a long path.
    local place_and_cause = fault:match("^.-:(%d+: .*)$")
    local hint = fault:find("near '<\\[12]%d%d>'$")
      and "; that character isn't ASCII, and may be a no-break space or a curly quote"
    fail("%s:%s%s", path, place_and_cause or " " .. fault, hint or "")
  end
  return chunk
end

-- The library's modules, and else the Lua files beside the scenario.
local function module_loader(folder, environment)
  local loaded = {}
  return function(name)
    if type(name) ~= "string" or not name:match("^[%w_-]+[%w_.-]*$") or PRIVATE_MODULES[name] then
      fail("there is no module '%s'", tostring(name))
    end
    local path = folder and ("%s%s.lua"):format(folder, name:gsub("%.", "/"))
    if not path or host.kind(path) ~= "file" or host.module(name) then
      return require(name)
    end
    if loaded[name] == nil then
      local text, fault = host.read(path)
      loaded[name] = sandbox.compile(text or fail("%s", fault), path, environment)() or true
    end
    return loaded[name]
  end
end

---@param folder? string where the scenario lies, with its closing slash
---@return table environment
function sandbox.new(folder)
  local environment = copy(REPLACEMENTS, {})
  for name in pairs(PLAIN_GLOBALS) do
    environment[name] = _G[name]
  end
  string.dump = nil -- luacheck: ignore 122
  math.randomseed(0)
  environment._G = environment
  environment.string = copy(string, {})
  environment.table = copy(table, { sort = stable_sort })
  environment.math = copy(math, {
    randomseed = function(seed)
      math.randomseed(seed or fail("math.randomseed needs a seed, so that runs repeat"))
    end,
  })
  environment.require = module_loader(folder, environment)
  environment.load = function(text, _, _, own_environment)
    return host.compile(text, "=(load)", own_environment or environment)
  end
  return setmetatable(environment, { __index = refuse_missing })
end

return sandbox

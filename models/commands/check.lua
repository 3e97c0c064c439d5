-- Holds a scenario against its expectations. One Lua state can't run a scenario twice, so this
-- names the runs that it lacks, and the host calls again with their results.
local expectation = require("commands.expectation")
local fail = require("fail")
local host = require("host")
local measures = require("commands.measures")
local scenario = require("scenario")
local words = require("words")

local check = {}

local LACKING = {} -- raised by `simulate` for a run that isn't there yet

local function option_text(name, value)
  if type(value) == "table" and #value > 0 then
    return table.concat(value, ",")
  elseif type(value) == "table" or type(value) == "function" then
    fail("the option %s must be a number, a string, a boolean or a list", name)
  end
  return tostring(math.type(value) and math.tointeger(value) or value)
end

local function add_options(texts, loaded, options)
  if type(options) ~= "table" or #options > 0 then
    fail("options are written as { batch = 8 }")
  end
  for _, name in ipairs(words.sorted_keys(options)) do
    texts[loaded.options:find(name)[1]] = option_text(name, options[name])
  end
end

-- In a fixed order, so that equal options share a run.
local function command_line(loaded, own, changes)
  local texts, line = {}, {}
  add_options(texts, loaded, own or {})
  add_options(texts, loaded, changes or {})
  for i, name in ipairs(words.sorted_keys(texts)) do
    line[i] = ("--%s=%s"):format(name, texts[name])
  end
  loaded.options:parse(line)
  return line
end

local Runs = {}
Runs.__index = Runs

local function new_runs(finished)
  local runs = setmetatable({ results = {}, wanted = {} }, Runs)
  for _, run in ipairs(finished) do
    runs.results[table.concat(run.words, "\0")] = run.result
  end
  return runs
end

function Runs:get(line)
  local key = table.concat(line, "\0")
  if self.results[key] == nil then
    self.results[key], self.wanted[#self.wanted + 1] = false, line
  end
  return self.results[key] or error(LACKING)
end

local function judge(loaded, declared, runs)
  local goal = expectation.read(declared)
  local function simulate(changes)
    return runs:get(command_line(loaded, declared.options, changes))
  end
  local result = simulate()
  local value = (measures[declared.measure] or declared.measure)(result, simulate)
  return expectation.judge(declared, goal, value, result)
end

local function judge_all(loaded, runs)
  local verdicts = {}
  for i, declared in ipairs(loaded.declared.expectations) do
    local judged, verdict = pcall(judge, loaded, declared, runs)
    if judged then
      verdicts[i] = verdict
    elseif verdict ~= LACKING then
      local sentence = type(declared) == "table" and declared[1]
      local named = type(sentence) == "string" and (' ("%s")'):format(sentence) or ""
      fail("%s: expectation %d%s: %s", loaded.name, i, named, tostring(verdict))
    end
  end
  return verdicts
end

local function is_list_of(kind, list)
  if type(list) ~= "table" or #words.sorted_keys(list) ~= #list then
    return false
  end
  for _, item in ipairs(list) do
    if type(item) ~= kind then
      return false
    end
  end
  return true
end

local function check_form(name, declared)
  if declared.source ~= nil and type(declared.source) ~= "string" then
    fail("%s: `source` must be a string", name)
  end
  for _, key in ipairs({ "facts", "assumptions" }) do
    if declared[key] ~= nil and not is_list_of("string", declared[key]) then
      fail("%s: `%s` must be a list of sentences", name, key)
    end
  end
  if not is_list_of("table", declared.expectations) then
    fail('%s: `expectations` must be a list of { "sentence", measure = ... }', name)
  end
end

-- A folder also holds the modules that its scenarios require.
local function looks_like_scenario(text)
  return text:find("expect") or text:find("%f[%w_]extends%s*=") or text:find("%f[%w_]run%s*=")
end

--- Returns { wanted = command lines }, or else the verdicts, of which there may be none.
---@param request { runs: { words: string[], result: table }[], found_in_folder: boolean }
function check.evaluate(request)
  if request.found_in_folder and not looks_like_scenario((host.scenario())) then
    return { expectations = {} }
  end
  local loaded = scenario.load()
  local declared = loaded.declared
  declared.expectations = declared.expectations or {}
  check_form(loaded.name, declared)
  local runs = new_runs(request.runs)
  local verdicts = judge_all(loaded, runs)
  if #runs.wanted > 0 then
    return { wanted = runs.wanted }
  end
  return {
    about = declared.about,
    source = declared.source,
    facts = declared.facts or {},
    assumptions = declared.assumptions or {},
    expectations = verdicts,
  }
end

return check

-- Loads a scenario, and runs it. The host calls `describe` and `run`.
local device = require("device")
local fail = require("fail")
local host = require("host")
local options = require("options")
local sandbox = require("sandbox")
local words = require("words")

---@class Scenario
---@field about? string one sentence
---@field extends? string a scenario to take the options, the ranks and `run` from, such as "train"
---@field options? Option[]
---@field defaults? table<string, any> for any option, the device's too
---@field reader? OptionReader as `trainer` has, for job files and launch commands
---@field ranks? integer|fun(options: table): integer
---@field run? fun(options: table, chosen: table<string, "scenario"|"user">)
---@field assumptions? string[] shown with every result

local scenario = {
  ---@type table? what the scenario's reader made of the command line, once it runs
  read = nil,
}

local KEYS = words.set([[about extends options defaults reader ranks run assumptions
  source facts expectations lesson]])
local MOST_RANKS, DEEPEST_EXTENSION = 1 << 17, 16

local function find_parent(name, environment)
  local built_in = "scenarios." .. name:gsub("/", ".")
  return host.module(built_in) and require(built_in) or environment.require(name)
end

local function absorb(loaded, declared, environment, depth)
  if type(declared) ~= "table" or depth > DEEPEST_EXTENSION then
    fail("a scenario must end with `return { run = function(options) ... end }`")
  end
  words.check_keys(declared, KEYS, "a scenario")
  if declared.extends then
    absorb(loaded, find_parent(declared.extends, environment), environment, depth + 1)
  end
  loaded.options:declare(declared.options or {})
  loaded.options:set_defaults(declared.defaults or {})
  loaded.options.reader = declared.reader or loaded.options.reader
  loaded.run, loaded.ranks = declared.run or loaded.run, declared.ranks or loaded.ranks
  loaded.declared = declared
end

local function run_chunk(text, name, built_in, environment)
  local chunk = built_in and assert(host.compile(text, "=" .. name, environment))
    or sandbox.compile(text, name, environment)
  return chunk()
end

--- Loads the host's scenario, with all that it extends. A job file extends `trainer`.
---@return { declared: Scenario, options: table, run: function, ranks: any, name: string }
function scenario.load()
  local text, name, built_in, is_job_file = host.scenario()
  local environment = sandbox.new(not built_in and (name:match("^.*/") or "") or nil)
  local declared = is_job_file and { extends = "trainer" }
    or run_chunk(text, name, built_in, environment)
  local loaded = { options = options.new(), ranks = 1, name = name }
  loaded.options.job_file = is_job_file and { name = name, text = text } or nil
  loaded.options:declare(device.options)
  loaded.options:declare(device.scenario_options)
  local sound, fault = pcall(absorb, loaded, declared, environment, 1)
  if not sound or type(loaded.run) ~= "function" then
    fail("%s: %s", name, fault or "it has no function `run`, and extends no scenario that has")
  end
  return loaded
end

function scenario.describe()
  local loaded = scenario.load()
  return { about = loaded.declared.about, options = loaded.options:describe() }
end

local function count_ranks(loaded, values)
  local ranks = type(loaded.ranks) == "function" and loaded.ranks(values) or loaded.ranks
  if math.type(ranks) ~= "integer" or ranks < 1 or ranks > MOST_RANKS then
    fail("%s: `ranks` must be from 1 to %d, not %s", loaded.name, MOST_RANKS, tostring(ranks))
  end
  return ranks
end

-- Also returns how many of them are warnings, which a result starts with.
local function first_notes(loaded, read)
  local notes, others = {}, {}
  if read then
    notes, others = loaded.options.reader.review(read)
  end
  local warnings = #notes
  for _, list in ipairs({ loaded.declared.assumptions or {}, others }) do
    for _, note in ipairs(list) do
      notes[#notes + 1] = tostring(note)
    end
  end
  return notes, warnings
end

---@param arguments string[]
function scenario.run(arguments)
  collectgarbage("incremental", 400, 400)
  local loaded = scenario.load()
  local values, chosen, read = loaded.options:parse(arguments)
  local notes, leading_notes = first_notes(loaded, read)
  local about = device.select(values, chosen, notes)
  about.leading_notes = leading_notes
  local ranks = count_ranks(loaded, values)
  device.set_ranks(about, ranks)
  host.start(about, ranks)
  math.randomseed(values.seed)
  local steps = require("sim.steps")
  steps.start(ranks, notes, values)
  scenario.read = read
  loaded.run(values, chosen)
  steps.finish()
end

return scenario

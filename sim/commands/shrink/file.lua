-- Writes the shrunk run as a scenario with its expectations.
local host = require("host")
local lua_text = require("commands.record.generalize.lua_text")
local setups = require("commands.shrink.setups")
local words = require("words")

local file = {}

local HEADER =
  "-- Written by `oomsim shrink`. `oomsim run` shows the OOM, and `oomsim check` tests it.\n"
local MOST_EXPECTED_FITS = 8
-- A job's files are not named, since all that they set is written out.
local FILES = words.set("job config_file")
local DATA = words.set([[seq lengths lengths_column target_column examples sampler longest_first
  eval_lengths eval_examples]])
local KEYWORDS = words.set([[and break do else elseif end false for function goto if in local nil
  not or repeat return then true until while]])

local function value_text(value)
  if math.type(value) == "float" then
    local short = tostring(value)
    return tonumber(short) == value and short or ("%.17g"):format(value)
  end
  return lua_text.value(value)
end

local function fields_of(options)
  local fields = {}
  for _, name in ipairs(words.sorted_keys(options)) do
    local key = KEYWORDS[name] and ("[%s]"):format(lua_text.quote(name)) or name
    if options[name] ~= setups.UNSET then
      fields[#fields + 1] = ("%s = %s,"):format(key, value_text(options[name]))
    end
  end
  return fields
end

local function defaults_of(job, shrunk)
  local given, chosen = job:given()
  local defaults, reads_data = {}, setups.evaluates(shrunk.result.options)
  for name, chooser in pairs(chosen) do
    if chooser == "user" and not FILES[name] and (reads_data or not DATA[name]) then
      defaults[name] = given[name]
    end
  end
  if job.options.reader and given.framework ~= "transformers" then
    defaults.framework = given.framework
  end
  -- A card on the command line also replaces the scenario's capacity. One in `defaults` doesn't.
  if chosen.gpu == "user" and chosen.capacity == "scenario" then
    defaults.capacity = shrunk.result.capacity
  end
  for name, value in pairs(shrunk.changes) do
    defaults[name] = value
  end
  return defaults
end

-- What a job file holds and isn't modelled would otherwise be lost with the file.
local function assumptions_of(job)
  local _, _, read = job:given()
  local lines = {}
  for _, list in ipairs(read and { job.options.reader.review(read) } or {}) do
    for _, sentence in ipairs(list) do
      lines[#lines + 1] = lua_text.sentence(sentence) .. ","
    end
  end
  return lines
end

local function expectation(sentence, measure, value)
  local form = '{ %s, measure = %q, equals = %s, basis = "pinned" },'
  return form:format(lua_text.quote(sentence), measure, value_text(value))
end

local function expectation_to_fit(batch, trial)
  return lua_text.nest("{", {
    lua_text.quote(("It fits without the batch from step %d"):format(batch.step)) .. ",",
    ("options = { %s },"):format(table.concat(fields_of(trial.changes), " "):sub(1, -2)),
    'measure = "fits",',
    'basis = "pinned",',
  }, "},")
end

local function expectations_of(shrunk)
  local oom = shrunk.result.oom
  local lines = {
    expectation("It has the same cause", "cause", oom.cause),
    expectation("It fails on the same batch", "batch", oom.batch),
    expectation("It fails at this step", "step", oom.step),
  }
  for i, trial in ipairs(#shrunk.list <= MOST_EXPECTED_FITS and shrunk.without or {}) do
    if trial.result and not trial.result.oom then
      lines[#lines + 1] = expectation_to_fit(shrunk.list[i], trial)
    end
  end
  return lines
end

--- The name by which a scenario beside this one extends it; nil if it can have none.
---@return string?
function file.parent_name()
  local _, path, is_built_in, is_job_file = host.scenario()
  if is_job_file then
    return "trainer"
  elseif is_built_in then
    return path:match("^scenarios/(.*)%.lua$")
  end
  local name = path:match("([^/]*)%.lua$")
  local is_taken = name and (host.module(name) or host.module("scenarios." .. name))
  return name and not is_taken and name:match("^[%w_-]+$") or nil
end

---@param job Job
---@param shrunk Shrunk
---@param original table the result of the whole run
---@return string
function file.text(job, shrunk, original)
  local about = ("It fails as step %d of a longer run did."):format(original.oom.step)
  local fields = {
    ("about = %s,"):format(lua_text.quote(about)),
    ("extends = %s,"):format(lua_text.quote(file.parent_name())),
    lua_text.nest("defaults = {", fields_of(defaults_of(job, shrunk)), "},"),
  }
  local assumptions = assumptions_of(job)
  if assumptions[1] then
    fields[#fields + 1] = lua_text.nest("assumptions = {", assumptions, "},")
  end
  fields[#fields + 1] = lua_text.nest("expectations = {", expectations_of(shrunk), "},")
  return HEADER .. lua_text.nest("return {", fields, "}\n")
end

return file

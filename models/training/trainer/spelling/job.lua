-- A job as the user spelt it: its settings, the options that they come to, and what was found
-- wrong or unmodelled on the way. Nothing here refuses a job; review.lua does that.
local flags = require("training.trainer.spelling.flags")
local host = require("host")
local values = require("training.trainer.spelling.values")

---@class Finding
---@field kind "wrong"|"major"|"minor"|"unknown" `major` would change the answer much
---@field setting Setting
---@field reason? string
---@field meant? string the key that a misspelt one resembles

---@class Assignment
---@field value Value
---@field setting Setting

---@class SpeltJob
---@field set table the scenario's options
---@field dialect Dialect
---@field launch Launch
---@field file? Document the job file
---@field file_token? Token the --config that names it, as TRL has it
---@field is_detected boolean its keys told whose it is
---@field operand? string the file that was given in the scenario's place
---@field config_file? Document accelerate's
---@field ds_config? Document one that was given as the job file
---@field launcher_precision? Value accelerate's mixed_precision
---@field options table<string, any>
---@field chosen table<string, "scenario"|"user">
---@field settings table<string, Setting> of the job file, and the flags that override those
---@field keys string[] of the settings, in order
---@field own_flags table<Token, Option> the flags that set an option directly
---@field assignments table<string, Assignment> by the option's name, with underscores
---@field findings Finding[]
---@field notes string[]
local Job = {}
Job.__index = Job

---@param set table
---@param launch Launch
---@return SpeltJob
function Job.new(set, launch)
  local job = { set = set, launch = launch, settings = {}, keys = {}, own_flags = {} }
  job.assignments, job.findings, job.notes = {}, {}, {}
  return setmetatable(job, Job)
end

---@param setting Setting it replaces an earlier one of its key
function Job:add(setting)
  for i = 1, self.settings[setting.key] and #self.keys or 0 do
    if self.keys[i] == setting.key then
      table.remove(self.keys, i)
    end
  end
  self.keys[#self.keys + 1] = setting.key
  self.settings[setting.key] = setting
end

---@param key string
---@return Value? value nil for null too
function Job:value(key)
  local setting = self.settings[key]
  if setting and setting.value ~= values.NULL then
    return setting.value
  end
end

--- Python gets None for such a key, which isn't always the key's default.
---@param key string
---@return boolean
function Job:is_null(key)
  return self.settings[key] ~= nil and self.settings[key].value == values.NULL
end

---@param key string
---@return number? number nil unless the setting is one, or is text that reads as one
function Job:number(key)
  local value = self:value(key)
  return (type(value) == "number" or type(value) == "string") and tonumber(value) or nil
end

--- A setting as a switch. Text counts as the tools that convert it read it.
---@param key string
---@return boolean
function Job:is_on(key)
  local value = self:value(key)
  return values.is_true(value) and not (type(value) == "string" and flags.truth(value) == false)
end

---@param name string with underscores or dashes
---@return Option?
function Job:option(name)
  return self.set.by_name[name:gsub("_", "-")]
end

---@param kind "wrong"|"major"|"minor"|"unknown"
---@param setting Setting
---@param reason? string
---@return Finding
function Job:report(kind, setting, reason)
  self.findings[#self.findings + 1] = { kind = kind, setting = setting, reason = reason }
  return self.findings[#self.findings]
end

--- Sets options because of a setting. Of two values for one option, the later counts.
---@param options table<string, Value>
---@param setting Setting
function Job:assign(options, setting)
  for name, value in pairs(options) do
    local option = self:option(name)
    self.assignments[option and option[1]:gsub("-", "_") or name] =
      { value = value, setting = setting }
  end
end

local function folder_of(path)
  return path:match("^(.*/)[^/]+/?$")
end

--- The tools take a path from the working folder, which is usually one that holds the job file. So
--- a path that isn't found there is looked for beside the file, and in the folders above it.
---@param path string
---@param beside? string the file that gives the path
---@return string path as it was, if there is no such file
function Job.find_path(path, beside)
  local folder = not host.kind(path) and not path:match("^/") and folder_of(beside or "")
  while folder do
    if host.kind(folder .. path) then
      return folder .. path
    end
    folder = folder_of(folder)
  end
  return path
end

return Job

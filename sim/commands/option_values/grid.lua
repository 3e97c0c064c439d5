-- Finds the options that a command line gives several values, for sweep and compare.
local alloc_conf = require("commands.option_values.alloc_conf")
local fail = require("fail")
local host = require("host")
local options = require("options")
local values = require("commands.option_values.values")
local words = require("words")

---@class Axis
---@field name string
---@field title string the name as the user typed it
---@field values any[] as parsed
---@field labels string[]
---@field is_setting? boolean a setting of the allocator, not an option

---@class Grid
---@field axes Axis[]
---@field words string[] what all points share
---@field unsplit string[] options whose commas were taken as part of one value
local Grid = {}
Grid.__index = Grid

-- Other text, such as --seq and --alloc-conf, may hold commas of its own.
local TEXT_WITHOUT_COMMAS = words.set("model torch")
local UNSET = words.set("default none unset")

local function gives_several(option, text)
  if option.kind == "text" then
    local is_list = TEXT_WITHOUT_COMMAS[option[1]] and text:find(",") and not host.kind(text)
    return is_list or values.range(option, text) ~= nil
  end
  local list = values.expand(option, text)
  return #list > 1 or list[1] ~= text
end

local function parse_one(set, option, text)
  if
    option.is_setting and (text == "" or UNSET[text]) or option[1] == "alloc-conf" and UNSET[text]
  then
    return ""
  end
  return set:parse({ ("--%s=%s"):format(option[1], text) })[option[1]:gsub("-", "_")]
end

-- Values that are given for one option in several places add up.
function Grid:add(set, option, text)
  local axis = self.by_name[option[1]]
  if not axis then
    axis = { name = option.is_setting or option[1], values = {}, labels = {}, seen = {} }
    axis.is_setting = option.is_setting ~= nil
    self.by_name[option[1]], self.axes[#self.axes + 1] = axis, axis
  end
  for _, part in ipairs(values.expand(option, text)) do
    local value = parse_one(set, option, part)
    if not axis.seen[value] then
      axis.seen[value], axis.values[#axis.values + 1] = true, value
      axis.labels[#axis.labels + 1] = values.label(option, value)
    end
  end
end

function Grid:add_varied(set, text)
  local name, list = values.split_vary(text)
  local setting = name:gsub("-", "_")
  if not alloc_conf.KINDS[setting] or set.by_name[name:gsub("_", "-")] then
    return self:add(set, set:find(name), list)
  end
  set = options.new()
  set:declare({ { setting:gsub("_", "-"), "", kind = alloc_conf.KINDS[setting] } })
  local option = set:find(setting)
  option.is_setting = setting
  self:add(set, option, list)
end

function Grid:read_words(set, line)
  local position = 1
  while line[position] do
    local following = line[position + 1]
    local option, text, taken = set:read_flag(line[position], following)
    if
      taken == 1
      and not line[position]:find("=")
      and following
      and not following:find("^%-%-")
    then
      text, taken = following, 2 -- a switch, with its list
    end
    if gives_several(option, text) then
      self:add(set, option, text)
    else
      self.words[#self.words + 1] = ("--%s=%s"):format(option[1], text)
      if text:find("^%d+,[%d,]+$") then
        self.unsplit[#self.unsplit + 1] = option[1]
      end
    end
    position = position + taken
  end
end

-- Trainer's arguments have several spellings, and a table shows the one on the command line.
local function typed_name(set, name, request)
  for _, word in ipairs(request.vary) do
    if set:search((values.split_vary(word))) == set.by_name[name] then
      return (values.split_vary(word))
    end
  end
  for _, word in ipairs(request.words) do
    local typed = word:match("^%-%-([^=]+)")
    if typed and set:search(typed) == set.by_name[name] then
      return typed
    end
  end
  return name
end

---@param set table the source's options
---@param request { words: string[], vary: string[] }
---@return Grid
function Grid.read(set, request)
  local grid = setmetatable({ axes = {}, by_name = {}, words = {}, unsplit = {} }, Grid)
  local flags, others = set:separate(request.words)
  grid.words = table.move(others, 1, #others, 1, {})
  grid:read_words(set, flags)
  for _, text in ipairs(request.vary) do
    grid:add_varied(set, text)
  end
  for _, axis in ipairs(grid.axes) do
    local has_spellings = set.reader and not axis.is_setting
    axis.title = has_spellings and typed_name(set, axis.name, request) or axis.name
  end
  grid.given = set:parse(grid.words)
  return grid
end

--- The changes that make one point.
---@param positions integer[] for each axis, which of its values
---@return table<string, any>
function Grid:changes(positions)
  local changes = {}
  for i, axis in ipairs(self.axes) do
    if not axis.is_setting then
      changes[axis.name] = axis.values[positions[i]]
    end
  end
  for i, axis in ipairs(self.axes) do
    if axis.is_setting then
      local settings = changes["alloc-conf"] or self.given.alloc_conf
      changes["alloc-conf"] = alloc_conf.with(settings, axis.name, axis.values[positions[i]])
    end
  end
  return changes
end

--- Ends a command that found nothing to vary.
---@param advice string
function Grid:refuse_as_single(advice)
  local name = self.unsplit[1]
  local hint = "--%s A,B gives one run a list of values; for a run with each, use --vary %s=A,B"
  fail("no option has more than one value: %s", name and hint:format(name, name) or advice)
end

return Grid

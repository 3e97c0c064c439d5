-- Offers the values of a command's flag or of a scenario's option. What --help calls a value says
-- what it is: FILE is a file, and "N|all" is a number or the word "all".
local alloc_conf = require("commands.option_values.alloc_conf")
local words = require("words")

local values = {}

local PATHS = { FILE = "files", PATH = "files", SOURCE = "files", FOLDER = "folders" }
local MODEL_OPTIONS = words.set("model model-name-or-path")
local ITEMS_BEFORE = ".*," -- of a list, as sweep and compare take for any option

--- Adds the lower-case alternatives of a usage such as "N|all" or "bash|zsh".
---@param offer Offer
---@param usage string
function values.add_literals(offer, usage)
  for alternative in usage:gmatch("[^|]+") do
    if alternative:find("^%l+$") then
      offer:add(alternative)
    end
  end
end

local function add_by_usage(offer, usage)
  values.add_literals(offer, usage)
  for name in usage:gmatch("%u+") do
    offer.paths = PATHS[name] or offer.paths
  end
end

-- The names on the Hub would double the list, so they come once something is typed.
local function add_models(offer)
  offer:keep(ITEMS_BEFORE)
  for _, preset in ipairs(require("networks.presets")) do
    offer:add(preset[1])
    offer:add_all(offer.typed ~= "" and preset.hub or {})
  end
  offer:add_files_if_empty()
end

local function add_allocator_settings(offer)
  offer:keep(ITEMS_BEFORE)
  local setting = offer:keep("[%w_]+:")
  if not setting then
    offer:add_all(words.sorted_keys(alloc_conf.KINDS), ":")
  elseif alloc_conf.KINDS[setting:sub(1, -2)] == "switch" then
    offer:add_all({ "True", "False" })
  end
end

---@param offer Offer
---@param option Option
function values.add_for_option(offer, option)
  if option.choices or option.kind == "switch" then
    offer:keep(ITEMS_BEFORE)
    offer:add_all(option.choices or { "true", "false" })
  elseif MODEL_OPTIONS[option[1]] then
    add_models(offer)
  elseif option[1] == "alloc-conf" then
    add_allocator_settings(offer)
  elseif option.kind == "text" then
    add_by_usage(offer, option.value or "FILE") -- text that isn't described may well be a path
  end
end

local function is_ordered(option)
  return option.kind == "integer"
    or option.kind == "size"
    or option.value == "LENGTHS"
    or option[1] == "gpu"
end

-- fit's --vary needs no values, since it searches a range. That of sweep and compare takes a list
-- for any option, or for a setting of the allocator.
local function add_varied(offer, options, is_search)
  local name = offer:keep("[%w_-]+=")
  local varied = name and options:search(name:sub(1, -2))
  if varied then
    values.add_for_option(offer, varied)
  elseif name and alloc_conf.KINDS[name:sub(1, -2)] == "switch" then
    values.add_for_option(offer, { name, kind = "switch" })
  elseif not name then
    for _, option in ipairs(options.list) do
      if not is_search or is_ordered(option) then
        offer:add(option[1] .. (is_search and "" or "="), option[2])
      end
    end
    offer:add_all(is_search and {} or words.sorted_keys(alloc_conf.KINDS), "=")
  end
end

---@param offer Offer
---@param flag CommandFlag
---@param options table the scenario's set of options
---@param workspaces string[]
function values.add_for_flag(offer, flag, options, workspaces)
  if flag.value:find("^OPTION") then
    add_varied(offer, options, flag.value:find("[=", 1, true) ~= nil)
  elseif flag.name == "workspace" then
    offer:keep(ITEMS_BEFORE)
    offer:add_all(workspaces, "=")
  else
    add_by_usage(offer, flag.value)
  end
end

return values

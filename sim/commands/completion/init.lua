-- Decides what the last word of a command line is: a command, a flag, a value or an operand.
local Offer = require("commands.completion.offer")
local operands = require("commands.completion.operands")
local values = require("commands.completion.values")

---@class CommandFlag
---@field name string
---@field help string
---@field value? string what --help calls its value; a switch has none

---@class CommandTable
---@field name string
---@field summary string
---@field operands string its usage line
---@field takes_command boolean
---@field flags CommandFlag[]

---@class CompletionRequest
---@field words string[] from the program's name to the word that is being typed
---@field operands string[] the command's, so far
---@field commands CommandTable[]
---@field built_in_files string[]
---@field workspaces string[]

local function find_named(list, name)
  for _, item in ipairs(list) do
    if item.name == name then
      return item
    end
  end
end

local function add_commands(offer, request)
  for _, command in ipairs(request.commands) do
    offer:add(command.name, command.summary)
  end
  if #request.words == 2 and offer.typed:find("^%-") then
    offer:add("--help", "list the commands")
    offer:add("--version", "print oomsim's version")
  end
end

-- An option may be spelt with '_', as Trainer's are, and is then completed that way.
local function add_option_names(offer, option)
  local separator = offer.typed:find("_") and "_" or "-"
  for _, name in ipairs({ option[1], table.unpack(option.aliases or {}) }) do
    offer:add("--" .. name:gsub("-", separator), option[2])
  end
  if option.kind == "switch" and (option.default or offer.typed:find("^%-%-no[_-]")) then
    offer:add("--" .. ("no-" .. option[1]):gsub("-", separator), "turn off --" .. option[1])
  end
end

local function add_flag_names(offer, command, options)
  for _, flag in ipairs(command.flags) do
    offer:add("--" .. flag.name, flag.help)
  end
  for _, option in ipairs(options.list) do
    add_option_names(offer, option)
  end
end

-- Returns false if the word before isn't a flag that waits for its value.
local function add_value(offer, request, command, options)
  local attached = offer:keep("%-%-[^=]+=")
  local before = not offer.typed:find("^%-%-") and request.words[#request.words - 1] or ""
  local name = attached and attached:sub(3, -2) or before:match("^%-%-([^=]+)$")
  if not name then
    return false
  end
  local flag, option = find_named(command.flags, name), options:search(name)
  if flag and flag.value then
    values.add_for_flag(offer, flag, options, request.workspaces)
  elseif flag or option and option.kind == "switch" and not attached then
    return attached ~= nil
  elseif option then
    values.add_for_option(offer, option)
  else
    return attached ~= nil
  end
  return true
end

local function add_for_command(offer, request, command, options)
  if not command.operands:find("--option", 1, true) then
    options = require("options").new()
  end
  if add_value(offer, request, command, options) then
    return
  elseif offer.typed:find("^%-") then
    add_flag_names(offer, command, options)
  elseif operands.add_next(offer, command, request) then
    return
  elseif offer.typed == "" then
    add_flag_names(offer, command, options)
  else
    offer.paths = "files" -- such as the script in a launch command, which `trainer` reads
  end
end

local function answer(request, options)
  local count = #request.words
  local offer, command = Offer.new(request.words[count]), request.words[2]
  if count == 2 or count == 3 and command == "help" then
    add_commands(offer, request)
  elseif count > 2 and request.words[count - 1]:find("[<>]$") then
    offer.paths = "files"
  elseif find_named(request.commands, command) then
    add_for_command(offer, request, find_named(request.commands, command), options)
  end
  return { text = offer:text() }
end

local completion = {}

---@param request CompletionRequest
function completion.for_scenario(request)
  return answer(request, require("scenario").load().options)
end

--- For a recording, and for a scenario that isn't named yet or doesn't load.
---@param request CompletionRequest
function completion.for_device(request)
  return answer(request, require("recording").option_set({}))
end

return completion

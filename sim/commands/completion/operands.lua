-- Offers a command's operands. Its usage line says what they are, as in "SCENARIO [OTHER]".
local values = require("commands.completion.values")

local operands = {}

-- A folder such as "reports/" stands for its scenarios until the user has entered it.
local function add_scenarios(offer, built_in_files)
  for _, path in ipairs(built_in_files) do
    local name = path:match("^scenarios/(.*)%.lua$")
    if name then
      offer:add(not offer.typed:find("/") and name:match("^.-/") or name)
    end
  end
  offer.paths = "files"
end

local function add_lessons(offer, built_in_files)
  for _, path in ipairs(built_in_files) do
    local number, topic = path:match("^scenarios/lessons/0*(%d+)%-(.*)%.lua$")
    if topic then
      offer:add(topic, "lesson " .. number)
    end
  end
  offer:add_files_if_empty()
end

local function add_files(offer)
  offer.paths = "files"
end

local BY_USAGE = {
  SCENARIO = add_scenarios,
  OTHER = add_scenarios,
  PATH = add_scenarios,
  LESSON = add_lessons,
  FILE = add_files,
}

local function usage_at(command, position)
  local list = {}
  for usage in command.operands:gsub("%[?%-%-.*", ""):gmatch("[^%[%] ]+") do
    list[#list + 1] = usage
  end
  local repeated = list[1] and list[#list]:match("^(.*)%.%.%.$")
  return position >= #list and repeated or list[position]
end

--- Returns false if the command takes no further operand.
---@param offer Offer
---@param command CommandTable
---@param request CompletionRequest
---@return boolean
function operands.add_next(offer, command, request)
  local position = #request.operands + 1
  local usage = usage_at(command, position)
  if BY_USAGE[usage] then
    BY_USAGE[usage](offer, request.built_in_files)
  elseif usage then
    values.add_literals(offer, usage)
  elseif command.takes_command and position == 1 then
    offer:add("--", "the command to record follows")
    offer:add("trainer", "record Hugging Face's Trainer, from its flags")
    offer.paths = "files"
  else
    return false
  end
  return true
end

return operands

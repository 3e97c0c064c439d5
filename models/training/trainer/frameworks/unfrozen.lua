-- axolotl's unfrozen_parameters: regular expressions for how the trained parameters' names start.
-- In them a dot stands for itself, unless a plus follows. A range of rows at the end only zeroes
-- the other rows' gradients, which takes no memory.
local fail = require("fail")
local sim = require("sim")

local unfrozen = {}

-- More repeats than this could make the matching take very long.
local MOST_REPEATS = 4

-- One character or class, as a Lua pattern, and the place after it.
local function read_atom(text, at)
  local class = text:match("^%[%^?[%w_][%w_-]*%]", at)
  if class then
    return class, at + #class
  elseif text:find("^\\d", at) then
    return "%d", at + 2
  elseif text:find("^%.", at) then
    return text:find("^%.%+", at) and "." or "%.", at + 1
  end
  return text:match("^[%w_]", at), at + 1
end

-- Lua's patterns have no groups and no alternatives, so an expression with those gives nil.
local function to_pattern(expression)
  local text, finish = expression:gsub("%[%d*:?%d*%]$", ""):match("^%^?(.-)(%$?)$")
  local parts, at, repeats = {}, 1, 0
  while at <= #text do
    local atom, after = read_atom(text, at)
    local count = text:match("^[+*?]?", after) or ""
    repeats = repeats + #count
    if not atom or repeats > MOST_REPEATS then
      return nil
    end
    parts[#parts + 1], at = atom .. count, after + #count
  end
  return "^" .. table.concat(parts) .. finish
end

---@param list string expressions with commas
---@return boolean
function unfrozen.is_readable(list)
  for expression in list:gmatch("[^,]+") do
    if not to_pattern(expression) then
      return false
    end
  end
  return true
end

---@param job TrainingJob
function unfrozen.apply(job)
  local list, parameters = job.options.unfrozen, job.network:parameters()
  if job.options.lora > 0 or job.options.quantize then
    fail("unfrozen_parameters isn't modelled with adapters or quantized weights")
  elseif not unfrozen.is_readable(list) then
    fail(
      "unfrozen_parameters %s: this regular expression is too complex; only characters, character "
        .. "classes and a few repeats are modelled",
      list
    )
  end
  job.network:requires_grad_(false)
  for expression in list:gmatch("[^,]+") do
    local pattern, is_used = to_pattern(expression), false
    for _, parameter in ipairs(parameters) do
      if parameter.name:find(pattern) then
        parameter:requires_grad_()
        is_used = true
      end
    end
    if not is_used then
      sim.note(("In unfrozen_parameters, '%s' matches no parameter's name."):format(expression))
    end
  end
  if job.options.checkpointing or list:find("lm_head") or list:find("embed_tokens") then
    require("training.input_gradients")(job.network:named_modules())
  end
end

return unfrozen

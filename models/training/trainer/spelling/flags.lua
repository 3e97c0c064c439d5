-- Splits a command line into flags, as HfArgumentParser does, and the words of a pasted launch
-- command that lie between them.
local fail = require("fail")
local scalars = require("training.trainer.spelling.scalars")
local values = require("training.trainer.spelling.values")
local words = require("words")

---@class Token
---@field words string[] as they were typed
---@field position integer of the first of them
---@field key? string a flag's name, with underscores; nil for any other word
---@field texts? string[] a flag's values

---@alias Arity "none"|"switch"|"one"|"several"

local flags = {}

local TRUTHS = {}
for word in pairs(words.set("yes true t y 1")) do
  TRUTHS[word] = true
end
for word in pairs(words.set("no false f n 0")) do
  TRUTHS[word] = false
end

---@param text string
---@return boolean? truth nil unless it is one of HfArgumentParser's words for one
function flags.truth(text)
  return TRUTHS[text:lower()]
end

local function count_values(arguments, first, arity, starts_command)
  local count = 0
  while arity ~= "none" and (count == 0 or arity == "several") do
    local word = arguments[first + count]
    local is_needed = count == 0 and arity == "one"
    if not word or word:match("^%-%-") or not is_needed and starts_command(word) then
      break
    end
    count = count + 1
  end
  return count
end

--- Reads the token that starts at a position.
---@param arguments string[]
---@param position integer
---@param arity_of fun(key: string): Arity
---@param starts_command fun(word: string): boolean such a word is no flag's optional value
---@return Token
function flags.read(arguments, position, arity_of, starts_command)
  local word = arguments[position]
  local name, attached = word:match("^%-%-([^=]+)=(.*)$")
  name = name or word:match("^%-%-(.+)$")
  if not name then
    return { words = { word } }
  end
  local key = name:gsub("-", "_")
  if attached then
    return { words = { word }, key = key, texts = { attached } }
  end
  local arity = arity_of(key)
  local count = count_values(arguments, position + 1, arity, starts_command)
  if count == 0 and arity == "one" then
    fail("--%s needs a value", name)
  end
  local typed = table.move(arguments, position, position + count, 1, {})
  return { words = typed, key = key, texts = { table.unpack(typed, 2) } }
end

local function value_of_text(key, text)
  if text:match("^%s*{") or text:match("^%s*%[") then
    local flow = require("training.trainer.spelling.document").parse("--" .. key, "value: " .. text)
    return flow:settings("omegaconf")[1].value
  end
  -- YAML would read "no" as false, and torchrun's --nnodes 1:4 as 64.
  if text == "no" or text:find(":") then
    return text
  end
  return text == "None" and values.NULL or scalars.resolve(text, "omegaconf")
end

--- What a flag would be in a YAML file. Without a value it is true.
---@param token Token
---@return Value
function flags.value(token)
  local items = values.list()
  for i, text in ipairs(token.texts) do
    items[i] = value_of_text(token.key, text)
  end
  if #items == 1 then
    return items[1]
  end
  return #items == 0 or items
end

---@param word string
---@return string word as a POSIX shell needs it typed
function flags.quoted(word)
  return word:match("^[%w_@%%+=:,./-]+$") or "'" .. word:gsub("'", "'\\''") .. "'"
end

return flags

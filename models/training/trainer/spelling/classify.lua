-- Puts each key of a job in its class. A modelled one becomes options of `trainer`. One that is
-- known not to affect GPU memory is dropped. Any other is reported, unless it is switched off.
local values = require("training.trainer.spelling.values")
local words = require("words")

---@alias Rule
---| string # the option that takes the value as it is
---| true # another rule reads the key
---| table<string, table> # the options for each modelled value
---| fun(value: Value, job: SpeltJob): table? # the options, or nil if the value isn't modelled

---@class Vocabulary Each list has keys with spaces between them. `key=VALUE` also names the value
--- that changes nothing, and `prefix_*` stands for every key that starts so.
---@field title string whose keys these are
---@field rules table<string, Rule>
---@field harmless string
---@field minor string these are named in the result
---@field major string these are refused
---@field takes_option? fun(name: string): boolean whether a key of that name is `trainer`'s option
---@field parent? Vocabulary has the keys that aren't here

local classify = {}

local LISTS = { "harmless", "minor", "major" }

local function index_of(vocabulary)
  if not vocabulary.index then
    vocabulary.index, vocabulary.prefixes = {}, {}
    for _, kind in ipairs(LISTS) do
      for key, star, neutral in vocabulary[kind]:gmatch("([%w_]+)(%*?)=?(%S*)") do
        local entry = { kind = kind, neutral = neutral, key = key }
        if star == "" then
          vocabulary.index[key] = entry
        else
          table.insert(vocabulary.prefixes, entry)
        end
      end
    end
  end
  return vocabulary.index
end

local function find_listed(vocabulary, key)
  if index_of(vocabulary)[key] then
    return vocabulary.index[key]
  end
  for _, entry in ipairs(vocabulary.prefixes) do
    if key:sub(1, #entry.key) == entry.key then
      return entry
    end
  end
end

local function is_option(vocabulary, key, job)
  return vocabulary.takes_option and job:option(key) and vocabulary.takes_option(key)
end

--- A key has either a rule or an entry in a list. Neither is found for an unknown one.
---@param vocabulary Vocabulary
---@param key string
---@param job SpeltJob
---@return Rule? rule
---@return { kind: string, neutral: string }? entry
function classify.find(vocabulary, key, job)
  local takes_it, owner = is_option(vocabulary, key, job), vocabulary
  while owner and not owner.rules[key] do
    local entry = not takes_it and find_listed(owner, key)
    if entry then
      return nil, entry
    end
    owner = owner.parent
  end
  return owner and owner.rules[key] or takes_it and key or nil
end

---@param vocabulary Vocabulary
---@param key string
---@param job SpeltJob
---@return boolean
function classify.knows(vocabulary, key, job)
  local rule, entry = classify.find(vocabulary, key, job)
  return rule ~= nil or entry ~= nil
end

local function known_keys(vocabulary, job)
  local known, owner = {}, vocabulary
  for name in pairs(job.set.by_name) do
    local key = name:gsub("-", "_")
    known[key] = is_option(vocabulary, key, job) or nil
  end
  while owner do
    for _, keys in ipairs({ owner.rules, index_of(owner) }) do
      for key in pairs(keys) do
        known[key] = true
      end
    end
    owner = owner.parent
  end
  return words.sorted_keys(known)
end

local function changes_nothing(entry, value)
  if entry.neutral == "" then
    return not values.is_true(value)
  end
  return values.to_text(value):lower() == entry.neutral:lower()
end

local function options_for(job, rule, value)
  if type(rule) == "string" then
    return { [rule] = value }
  elseif type(rule) == "table" then
    return rule[values.to_text(value)]
  end
  return rule == true and {} or rule(value, job)
end

local function in_other_case(job, rule, value)
  for _, other in ipairs(type(value) == "string" and { value:lower(), value:upper() } or {}) do
    if options_for(job, rule, other) then
      return other
    end
  end
end

local function apply_rule(job, rule, setting)
  local options = options_for(job, rule, setting.value)
  local meant = not options and in_other_case(job, rule, setting.value)
  if options then
    job:assign(options, setting)
  elseif meant then
    job:report("wrong", setting, ("did you mean '%s'?"):format(meant))
  else
    job:report("major", setting)
  end
end

---@param job SpeltJob gets the options and the findings
---@param vocabulary Vocabulary
---@param setting Setting
function classify.setting(job, vocabulary, setting)
  local rule, entry = classify.find(vocabulary, setting.key, job)
  if not rule and not entry then
    job:report("unknown", setting).meant = words.misspelt(setting.key, known_keys(vocabulary, job))
  elseif setting.value == values.NULL then
    return
  elseif rule then
    apply_rule(job, rule, setting)
  elseif entry.kind ~= "harmless" and not changes_nothing(entry, setting.value) then
    job:report(entry.kind, setting)
  end
end

return classify

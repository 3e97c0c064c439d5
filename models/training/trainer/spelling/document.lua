-- Reads a YAML or JSON file into settings, as a Python loader would read it into a dict.
local fail = require("fail")
local host = require("host")
local scalars = require("training.trainer.spelling.scalars")
local values = require("training.trainer.spelling.values")

---@class Setting one key of a job, with where it was given
---@field key string
---@field value Value
---@field file? string nil for a flag
---@field token? Token of a flag
---@field line? integer
---@field replaces? integer the line of an earlier value of the same key, which doesn't count

---@class Document
---@field name string
---@field is_json boolean
local Document = {}
Document.__index = Document

local STANDARD_TAG = "^tag:yaml%.org,2002:(%a+)$"
local COLLECTION_TAGS = { mapping = "map", sequence = "seq" }

-- Valid JSON is valid YAML, but for its escapes of characters beyond U+FFFF. Python also reads and
-- writes NaN and Infinity, which no modelled key can have, so they are checked as null and read as
-- text.
local function json_as_yaml(name, text)
  local finite =
    text:gsub("([:%[,]%s*)%-?Infinity%f[%W]", "%1null"):gsub("([:%[,]%s*)NaN%f[%W]", "%1null")
  local decoded, fault = host.decode(finite)
  if decoded == nil then
    fail("%s: %s", name, fault)
  end
  return (text:gsub("\\u[dD][89a-fA-F]%x%x", "\\ufffd"):gsub("\t", " "))
end

---@param name string
---@param text string
---@return Document
function Document.parse(name, text)
  local is_json = name:match("%.json$") ~= nil
    or not name:match("%.ya?ml$") and text:match("^%s*{") ~= nil
  local root, fault = host.yaml(is_json and json_as_yaml(name, text) or text)
  if root == nil then
    fail("%s: %s", name, fault)
  elseif not root or root.kind ~= "mapping" then
    fail("%s: line %d: it must hold lines of `key: value`", name, root and root.line or 1)
  end
  return setmetatable({ name = name, root = root, is_json = is_json }, Document)
end

---@param path string
---@return Document
function Document.read(path)
  local text, fault = host.job_file(path)
  return Document.parse(path, text or fail("%s", fault))
end

function Document:fail(node, format, ...)
  fail("%s: line %d: %s", self.name, node.line, format:format(...))
end

local function is_merge(key)
  return key.is_plain and key.text == "<<"
end

-- Of several merged mappings the first counts, and the mapping's own keys count over all of them.
function Document:add_merged(entries, node, loader)
  local merged = node.kind == "sequence" and node or { node }
  for i = #merged, 1, -1 do
    if merged[i].kind ~= "mapping" then
      self:fail(node, "<< takes a mapping or a list of mappings")
    end
    local more = self:entries(merged[i], loader)
    table.move(more, 1, #more, #entries + 1, entries)
  end
end

-- A mapping's keys and values as nodes. Of two entries with one key, the later counts.
function Document:entries(node, loader)
  local entries, own, lines = {}, {}, {}
  for i = 1, #node, 2 do
    local key = node[i]
    if key.kind ~= "scalar" then
      self:fail(key, "a key must be a word, not a list or a mapping")
    elseif is_merge(key) then
      self:add_merged(entries, node[i + 1], loader)
    elseif lines[key.text] and loader == "omegaconf" then
      self:fail(key, "%s is set in line %d already", key.text, lines[key.text])
    else
      own[#own + 1] = { key = key, value = node[i + 1], replaces = lines[key.text] }
      lines[key.text] = key.line
    end
  end
  return table.move(own, 1, #own, #entries + 1, entries)
end

function Document:tagged_scalar(node)
  local value = scalars.convert(node.text, node.tag:match(STANDARD_TAG) or "")
  if value == nil then
    self:fail(node, "the value can't be read as %s", node.tag:gsub("^tag:yaml.org,2002:", "!!"))
  end
  return value
end

function Document:value_of(node, loader)
  if node.kind == "scalar" and node.tag then
    return self:tagged_scalar(node)
  elseif node.kind == "scalar" and node.is_plain then
    return scalars.resolve(node.text, loader)
  elseif node.kind == "scalar" then
    return node.text
  elseif node.tag and node.tag:match(STANDARD_TAG) ~= COLLECTION_TAGS[node.kind] then
    self:fail(node, "a safe loader, such as yaml.safe_load, doesn't read the tag %s", node.tag)
  end
  local collection = node.kind == "sequence" and values.list() or values.mapping()
  for i, item in ipairs(node.kind == "sequence" and node or {}) do
    collection[i] = self:value_of(item, loader)
  end
  for _, entry in ipairs(node.kind == "mapping" and self:entries(node, loader) or {}) do
    collection[entry.key.text] = self:value_of(entry.value, loader)
  end
  return collection
end

--- The outermost keys, which tell whose file it is, and so which loader reads it.
---@return table<string, true>
function Document:keys()
  local keys = {}
  for _, entry in ipairs(self:entries(self.root, "pyyaml")) do
    keys[entry.key.text] = true
  end
  return keys
end

---@param loader Loader for YAML
---@return Setting[] settings in order; of two with one key, the later counts
function Document:settings(loader)
  loader = self.is_json and "json" or loader
  local settings = {}
  for i, entry in ipairs(self:entries(self.root, loader)) do
    settings[i] = {
      key = entry.key.text,
      value = self:value_of(entry.value, loader),
      file = self.name,
      line = entry.key.line,
      replaces = entry.replaces,
    }
  end
  return settings
end

---@return table<string, Value> mapping the whole file, as PyYAML or Python's json reads it
function Document:mapping()
  return self:value_of(self.root, self.is_json and "json" or "pyyaml")
end

return Document

-- The candidates for one word of a command line. candidates.h describes the text that they become.

---@class Offer
---@field kept string the start of the word that stays as it is, such as "--gpu="
---@field typed string the rest of the word, with which a candidate has to start
---@field paths "none"|"files"|"folders" what the shell should offer besides
---@field lines string[]
---@field seen table<string, true>
local Offer = {}
Offer.__index = Offer

local LONGEST_DESCRIPTION = 70

---@param word string
---@return Offer
function Offer.new(word)
  return setmetatable({ kept = "", typed = word, paths = "none", lines = {}, seen = {} }, Offer)
end

--- Leaves alone what a pattern matches at the start of the typed text, if it matches.
---@param pattern string
---@return string? kept
function Offer:keep(pattern)
  local start = self.typed:match("^" .. pattern)
  if start then
    self.kept, self.typed = self.kept .. start, self.typed:sub(#start + 1)
  end
  return start
end

-- A menu has one short line for each, so only the first clause of a help text is shown.
local function shortened(help)
  help = tostring(help):gsub("%c", " "):gsub("; .*", ""):gsub(" %(default.*", "")
  if #help <= LONGEST_DESCRIPTION then
    return help
  end
  return (help:sub(1, LONGEST_DESCRIPTION):match("^(.*) ") or "") .. " ..."
end

--- Adds a word if it starts with what was typed.
---@param word string
---@param help? string
function Offer:add(word, help)
  if word:sub(1, #self.typed) == self.typed and not self.seen[word] and word:find("^%C+$") then
    self.seen[word] = true
    self.lines[#self.lines + 1] = ("%s\t%s\n"):format(word, shortened(help or ""))
  end
end

---@param list string[]
---@param suffix? string
function Offer:add_all(list, suffix)
  for _, word in ipairs(list) do
    self:add(word .. (suffix or ""))
  end
end

--- For a value that is usually a name, but may be a path.
function Offer:add_files_if_empty()
  if not self.lines[1] then
    self.paths = "files"
  end
end

---@return string
function Offer:text()
  if (self.kept .. self.typed):find("%c") then
    return self.paths .. "\n\n\n"
  end
  return table.concat({ self.paths, self.kept, self.typed, table.concat(self.lines) }, "\n")
end

return Offer

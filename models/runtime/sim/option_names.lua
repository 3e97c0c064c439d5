-- The library's errors and notes name options as `train` spells them. A scenario whose user spells
-- them otherwise has each renamed on its way out.
local option_names = {}

---@type (fun(name: string): string?)?
local rename

---@param renamer fun(name: string): string? gets a name with underscores, and gives the user's word
function option_names.rename_with(renamer)
  rename = renamer
end

--- Only a whole word counts as a flag, so the "--" in the path of a cached model stays.
---@param sentence string
---@return string
function option_names.respell(sentence)
  if not rename then
    return sentence
  end
  local respelt = (" " .. sentence):gsub(" %-%-(%l[%w_-]*)", function(name)
    local word = rename((name:gsub("-", "_")))
    return word and " " .. word
  end)
  return respelt:sub(2)
end

return option_names

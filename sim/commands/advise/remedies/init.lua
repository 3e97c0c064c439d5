-- What `advise` tries, in the order of what it costs the user.
local changing = require("commands.advise.remedies.changing")
local neutral = require("commands.advise.remedies.neutral")

---@class Remedy
---@field name string for JSON
---@field noun string for a list in a sentence
---@field cost string
---@field needs? string the behaviour in models/runtime/release/ that the job's release must have
---@field group? string two of a group don't combine
---@field layout? true it makes no tensor smaller, and only changes where the blocks lie
---@field is_reliable? true of a layout remedy that doesn't work by luck
---@field is_last_resort? true it is tried only when no cheaper remedy is enough alone
---@field comes_first? fun(job: FailedJob): boolean it goes to the heart of this failure
---@field changes_learning? true the job no longer learns quite the same
---@field variants fun(job: FailedJob): Variant[]|false|nil mildest first; none if it doesn't apply

local remedies = table.move(neutral, 1, #neutral, 1, {})
for _, remedy in ipairs(changing) do
  remedy.changes_learning = true
  remedies[#remedies + 1] = remedy
end

---@type Remedy[]
return remedies

-- What a learned scenario says of itself: where it comes from, and what it assumes.
local checks = require("commands.record.generalize.checks")

local provenance = {}

-- These notes of a recording are about that one run, and not about the job.
local PASSING_NOTES = { "^The command was stopped after", "^The script itself saw no OOM" }
local AGREEMENT = "^Recorded from PyTorch .*, whose allocator did the same"
local USUAL_DEVICE = { ["alloc-conf"] = "", addresses = "down" }

local function is_lasting(note)
  for _, pattern in ipairs(PASSING_NOTES) do
    if note:find(pattern) then
      return false
    end
  end
  return not note:find(AGREEMENT)
end

local function assumptions_of(draft, origin)
  local steady = "Assumes that every step from step %d on is like the last ones recorded. What the "
    .. "script does only later, such as an evaluation or a checkpoint, is left out."
  local list = { steady:format(#draft.first_steps + 1) }
  if draft.follows_longest then
    list[#list + 1] = "The size of the script's model depends on {seq}, so the model is built for "
      .. "the run's longest sequence."
  end
  if draft.has_thresholds then
    list[#list + 1] = "Where the script allocates differently at two recorded shapes, the switch "
      .. "is assumed to come at the roundest number between them."
  end
  table.move(draft.assumptions, 1, #draft.assumptions, #list + 1, list)
  for _, note in ipairs(origin.notes) do
    list[#list + 1] = is_lasting(note) and note or nil
  end
  return list
end

local function facts_of(draft, origin)
  local options = origin.options
  local versions =
    table.concat({ "PyTorch " .. options.torch, table.unpack(origin.packages) }, ", ")
  local facts = { ("Recorded with %s, for the %s."):format(versions, options.gpu or "default GPU") }
  if draft.shape_names ~= "" then
    facts[2] = ("Learned from %s = %s."):format(
      draft.shape_names,
      table.concat(draft.learned_shapes, ", ")
    )
  end
  facts[#facts + 1] = draft.checked_shapes[1]
      and ("Checked at %s, which it wasn't learned from."):format(
        table.concat(draft.checked_shapes, ", ")
      )
    or "There was no other shape to check it at."
  return facts
end

local function defaults_of(origin)
  local defaults = {}
  for name, value in pairs(origin.options) do
    defaults[name] = value ~= USUAL_DEVICE[name] and value or nil
  end
  return defaults
end

---@class Origin
---@field script string what reports call the job
---@field command string as a shell would take it
---@field options table the recorded device
---@field notes string[] of one recording
---@field packages string[] the libraries that it had loaded, as in "transformers 4.57.6"

---@param draft Draft whose runs may have their `comparison`
---@param origin Origin
---@return Provenance
function provenance.of(draft, origin)
  local assumptions = assumptions_of(draft, origin)
  local misses = draft.runs[1].comparison and checks.misses(draft.runs) or {}
  return {
    about = origin.script .. ", learned from recordings",
    source = origin.command,
    facts = facts_of(draft, origin),
    assumptions = table.move(assumptions, 1, #assumptions, #misses + 1, misses),
    room = origin.room,
    defaults = defaults_of(origin),
    recorded = { gpu = origin.options.gpu, torch = origin.options.torch },
  }
end

return provenance

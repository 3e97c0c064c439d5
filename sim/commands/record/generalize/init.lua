-- `oomsim record --scenario`: what scenario.c calls, in this order. A scenario is learned so:
--
-- 1. Each recording is cut into its setup, batches and updates. All batches are then merged into
--    one function, and so are all updates.
-- 2. A run of modules whose numbers count up or down becomes a loop over layers. A source line
--    whose count follows the shape becomes a loop too, as over the chunks of a sequence.
-- 3. The passes through each loop or function are lined up by source line and operator.
-- 4. A tensor that only some passes have gets the simplest condition that tells them apart: the
--    step, the layer, a batch of 1, an alignment, or a threshold.
-- 5. Each size gets the simplest formula that is exact at every shape. Where only one shape has the
--    tensor, its size's prime factors decide.
-- 6. The scenario runs at every recorded shape, and is compared with the recording request by
--    request. With a data loader, the largest batch and every fifth below it are kept for that.
local Page = require("commands.multi_run.page")
local checks = require("commands.record.generalize.checks")
local draft = require("commands.record.generalize.draft")
local file = require("commands.record.generalize.file")
local host = require("host")
local plan = require("commands.record.generalize.plan")
local provenance = require("commands.record.generalize.provenance")
local words = require("words")

local generalize = { plan = plan.make }

local function words_of(options)
  local list = {}
  for _, name in ipairs(words.sorted_keys(options)) do
    list[#list + 1] = ("--%s=%s"):format(name, options[name])
  end
  return list
end

--- Returns the draft with its `text`, and with the `words` of each of its runs.
---@param request table
---@return Draft
function generalize.learn(request)
  local learned = draft.learn(request)
  learned.text = file.text(learned, provenance.of(learned, request.origin))
  for _, run in ipairs(learned.runs) do
    run.words = words_of(run.options)
  end
  return learned
end

---@param request { draft: Draft }
---@return boolean
function generalize.holds(request)
  return checks.hold(request.draft.runs)
end

local function row_of(run, is_only)
  local comparison = run.comparison
  local row = { run.name == "loader" and "its own data" or run.name:gsub("=", " "):gsub(",", ", ") }
  row[2] = is_only and "both" or run.is_check and "check" or "learning"
  for _, measure in ipairs(checks.MEASURES) do
    row[#row + 1] = host.size_text(comparison.recorded[measure.key])
    row[#row + 1] = checks.percent(checks.error_of(comparison, measure.key))
  end
  row[#row + 1] = ("%d of %d"):format(comparison.same_requests, comparison.requests)
  return row
end

local function describe(request, about, lines)
  local page, runs = Page.new(), request.draft.runs
  local rows = { { "shape", "used for", "allocated", "error", "reserved", "error", "same sizes" } }
  for i, run in ipairs(runs) do
    rows[i + 1] = row_of(run, #runs == 1)
  end
  page:paragraph(
    ("Wrote %s, with %d lines. %s"):format(request.path, lines, about.facts[#about.facts])
  )
  page:line()
  page:line("The recorded peaks, and the scenario's error:")
  page:rows("llrrrrr", rows)
  page:line()
  for _, sentence in ipairs(about.assumptions) do
    page:paragraph(sentence)
  end
  return page
end

--- Refuses a scenario that is too far from its recordings.
---@param request { draft: Draft, origin: Origin, path: string }
---@return { text: string, page: Page, json: table }
function generalize.finish(request)
  local about = provenance.of(request.draft, request.origin)
  local text = file.text(request.draft, about)
  local _, lines = text:gsub("\n", "")
  local json =
    { scenario = request.path, lines = lines, notes = about.assumptions, recordings = {} }
  json.holds = checks.hold(request.draft.runs)
  for i, run in ipairs(request.draft.runs) do
    json.recordings[i] = run.comparison
    run.comparison.options, run.comparison.is_check = run.options, run.is_check
  end
  return { text = text, page = describe(request, about, lines), json = json }
end

return generalize

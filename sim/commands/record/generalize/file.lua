-- Writes the scenario's file.
local checks = require("commands.record.generalize.checks")
local lua_text = require("commands.record.generalize.lua_text")
local program = require("commands.record.generalize.program")
local words = require("words")

local nest, quote = lua_text.nest, lua_text.quote

local file = {}

local HEAD = [[
-- Written by `oomsim record --scenario`. docs/record.md explains each statement.
--   new(name, bytes, category, source line, module, operator) allocates a tensor.
--   hold is for one that outlives its batch, keep for one that stays, and scratch for one
--   that is freed at once.
--   free(name) frees the newest tensor of that name, if there is one.
local learned = require("training.learned")]]

local REMARKS = {
  setup = "What the script allocates before its first batch.",
  train = "A batch's forward and backward pass. `micro` counts the step's batches, up to 3.",
  update = "The optimizer's step.",
  evaluate = "A batch of evaluation.",
}
local STATEMENTS = {
  { "new", "hold", "keep", "scratch" },
  { "free", "free_at", "free_all" },
  { "layers", "end_phase", "ceil_div" },
  { "sum_scratch", "longest" },
  { "record_stream", "sync", "empty_cache" },
}

local function imports(code)
  local lines = {}
  for _, names in ipairs(STATEMENTS) do
    local used = {}
    for _, name in ipairs(names) do
      used[#used + 1] = code:find("%f[%w_]" .. name .. "%(") and name or nil
    end
    if used[1] then
      local list = table.concat(used, ", ")
      lines[#lines + 1] = ("local %s = %s"):format(list, list:gsub("[%w_]+", "learned.%0"))
    end
  end
  return table.concat(lines, "\n")
end

local function functions_of(draft)
  local parameters, texts = {}, {}
  for i, dimension in ipairs(draft.dimensions) do
    parameters[i] = dimension.name .. ", "
  end
  for _, kind in ipairs(program.KINDS) do
    local head = ("-- %s\nfunction job.%s(%sstep, micro, micros_left)"):format(
      REMARKS[kind],
      kind,
      table.concat(parameters)
    )
    texts[#texts + 1] = draft.functions[kind] and nest(head, { draft.functions[kind] }, "end")
  end
  return table.concat(texts, "\n\n")
end

local function fields(map)
  local parts = {}
  for i, key in ipairs(words.sorted_keys(map)) do
    parts[i] = ("%s = %s"):format(key:gsub("-", "_"), lua_text.value(map[key]))
  end
  return "{ " .. table.concat(parts, ", ") .. " }"
end

local function list_of(key, items, spell)
  local lines = {}
  for i, item in ipairs(items) do
    lines[i] = spell(item) .. ","
  end
  return nest(key .. " = {", lines, "},")
end

local function dimension_text(dimension)
  local text = ("{ %s, default = %d, least = %d, most = %d"):format(
    quote(dimension.name),
    dimension.default,
    dimension.least,
    dimension.most
  )
  local has_gaps = dimension.multiple_of > 1 and dimension.least < dimension.most
  return text .. (has_gaps and (", multiple_of = %d }"):format(dimension.multiple_of) or " }")
end

local function step_text(calls)
  local parts = {}
  for i, call in ipairs(calls) do
    parts[i] = ("{ %s%s }"):format(quote(call[1]), call[2] > 1 and ", " .. call[2] or "")
  end
  return "{ " .. table.concat(parts, ", ") .. " }"
end

local function expectation_text(run, measure, room)
  local options = { capacity = room }
  for name, value in pairs(run.options) do
    options[name] = value
  end
  local shape = run.name == "loader" and "the script's own data"
    or run.name:gsub("=", " "):gsub(",", ", ")
  local lines = {
    quote(("With %s, %s is as recorded"):format(shape, measure.words)) .. ",",
    ("options = %s,"):format(fields(options)),
    ('measure = "%s", about = %d, within = %s, basis = "measured",'):format(
      measure.key,
      run.comparison.recorded[measure.key],
      measure.tolerance
    ),
  }
  local share = math.abs(checks.error_of(run.comparison, measure.key))
  if share > measure.tolerance then
    local text = 'misses = { by = %.3f, because = "Some sizes follow no formula." },'
    lines[#lines + 1] = text:format(math.ceil(share * 1000) / 1000)
  end
  return nest("{", lines, "}")
end

local function expectations_of(runs, room)
  local texts = {}
  for _, run in ipairs(runs) do
    for _, measure in
      ipairs(run.comparison and (run.is_check or #runs == 1) and checks.MEASURES or {})
    do
      texts[#texts + 1] = expectation_text(run, measure, room)
    end
  end
  return list_of("expectations", texts, tostring)
end

---@class Provenance
---@field about string
---@field source string
---@field facts string[]
---@field assumptions string[]
---@field room string the capacity at which the checks run
---@field defaults table<string, any>
---@field recorded { gpu?: string, torch: string }

---@param draft Draft whose runs may have their `comparison`
---@param provenance Provenance
---@return string
function file.text(draft, provenance)
  local code = functions_of(draft)
  local job = nest("local job = {", {
    ("about = %s,"):format(lua_text.sentence(provenance.about)),
    ("source = %s,"):format(lua_text.sentence(provenance.source)),
    list_of("facts", provenance.facts, lua_text.sentence),
    list_of("assumptions", provenance.assumptions, lua_text.sentence),
    ("recorded = %s,"):format(fields(provenance.recorded)),
    ("defaults = %s,"):format(fields(provenance.defaults)),
    list_of("dimensions", draft.dimensions, dimension_text),
    ("most_product = %d,"):format(draft.most_product),
    list_of("first_steps", draft.first_steps, step_text),
    ("steady_step = %s,"):format(step_text(draft.steady_step)),
    expectations_of(draft.runs, provenance.room),
  }, "}")
  local parts = { HEAD .. "\n" .. imports(code), job, code, "return learned.scenario(job)\n" }
  return table.concat(parts, "\n\n")
end

return file

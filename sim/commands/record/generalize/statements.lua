-- Writes a block as the statements of models/training/learned/tensors.lua.
local conditions = require("commands.record.generalize.conditions")
local lua_text = require("commands.record.generalize.lua_text")
local program = require("commands.record.generalize.program")

local quote, nest = lua_text.quote, lua_text.nest

local statements = {}

---@alias Line { text: string, condition: string?, is_compound: boolean? }

local LONGEST_REPEAT = 128
local MOST_NAMES_OF_A_FREE = 5

local function add(lines, text, condition, is_compound)
  if condition ~= "false" then
    lines[#lines + 1] = { text = text, condition = condition, is_compound = is_compound }
  end
end

local function origin_of(column)
  local site = column.site
  local text = ("%s, %s, %s"):format(quote(site.source), quote(site.module), quote(site.op))
  return column.stream == 0 and text or text .. ", " .. column.stream
end

local function category_of(column)
  local category = column.category
  if not category.other then
    return quote(category.usual)
  end
  local where = conditions.enclosed(category.where)
  return ("%s and %s or %s"):format(where, quote(category.other), quote(category.usual))
end

local function allocation(verb, column, size, category)
  local text = ("%s(%s, %s, %s, %s)"):format(
    verb,
    quote(column.name),
    size.text,
    category,
    origin_of(column)
  )
  return text,
    size.is_bound and (" -- an upper bound, at most %d bytes too large"):format(size.excess)
end

local function add_allocation(lines, condition, ...)
  local text, remark = allocation(...)
  add(lines, text .. (remark or ""), condition, remark)
end

local function both(a, b)
  return a and b and conditions.enclosed(a) .. " and " .. conditions.enclosed(b) or a or b
end

local function with_longest(formula)
  local text = formula.text:gsub("%f[%w_]seq%f[^%w_]", "longest()")
  return { text = text, is_bound = formula.is_bound, excess = formula.excess }
end

local function add_tensor(lines, column, style)
  local verb = column.is_scratch and "scratch"
    or column.is_held and "hold"
    or column.is_freed and "new"
    or "keep"
  local category, condition = column.category, column.condition.text
  local is_lasting = not column.is_freed
    or program.LASTING[category.usual]
    or program.LASTING[category.other]
  local size = style.follows_longest and is_lasting and with_longest(column.size) or column.size
  style.has_used_longest = style.has_used_longest or size.text ~= column.size.text
  add_allocation(lines, condition, verb, column, size, category_of(column))
  if column.sum then
    add(lines, ("sum_scratch(%s, %s)"):format(column.sum, origin_of(column)), condition)
  end
  for _, staging in ipairs(column.staging) do
    local where = both(condition, staging.condition.text)
    add_allocation(lines, where, "scratch", column, staging.size, '"temporaries"')
  end
end

local function loop_text(column, style)
  local body = statements.of_block(column.body, style)
  if column.site.kind == "layers" then
    return nest(("for %s in layers(%s) do"):format(column.variable, column.site.op), body, "end")
  end
  local count = column.variable:gsub("turn", "turns")
  local head = ("local %s = %s\nfor %s = 1, %s do"):format(
    count,
    column.size.text,
    column.variable,
    count
  )
  return nest(head, body, "end")
end

local function add_column(lines, column, style)
  local kind, condition = column.site.kind, column.condition.text
  if condition == "false" then
    return
  elseif kind == "tensor" then
    add_tensor(lines, column, style)
  elseif column.body then
    add(lines, loop_text(column, style), condition, true)
  elseif kind == "mark" then
    add(lines, ("end_phase(%s)"):format(quote(column.site.op)), condition)
  else
    add(lines, kind == "sync" and ("sync(%d)"):format(column.stream) or "empty_cache()", condition)
  end
end

-- Frees of the newest tensor come last, so they can share a line.
local function add_frees(lines, frees)
  local lists, open = {}, {}
  for _, free in ipairs(frees) do
    local name, condition = quote(free.name), free.condition.text
    if free.stream then
      add(lines, ("record_stream(%s, %d, %d)"):format(name, free.position, free.stream), condition)
    elseif free.position ~= 0 and free.position ~= -1 then
      add(lines, ("free_at(%s, %d)"):format(name, free.position), condition)
    else
      local verb = free.position == 0 and "free_all" or "free"
      local key = verb .. " " .. (condition or "")
      if not open[key] or #open[key] == MOST_NAMES_OF_A_FREE then
        open[key] = { verb = verb, condition = condition }
        lists[#lists + 1] = open[key]
      end
      table.insert(open[key], name)
    end
  end
  for _, list in ipairs(lists) do
    add(lines, ("%s(%s)"):format(list.verb, table.concat(list, ", ")), list.condition)
  end
end

local function count_repeats(texts, first, period)
  local matched = 0
  while texts[first + period + matched] == texts[first + matched] do
    matched = matched + 1
  end
  return matched // period + 1
end

-- The period whose repeats from here on save the most lines, and their number.
local function best_repeat(texts, first)
  local best, count, saved = 1, 1, 0
  for period = 1, math.min(LONGEST_REPEAT, (#texts - first + 1) // 2) do
    local repeats = count_repeats(texts, first, period)
    if (repeats - 1) * period - 2 > saved then
      best, count, saved = period, repeats, (repeats - 1) * period - 2
    end
  end
  return best, count
end

local function fold_repeats(texts)
  local folded, first = {}, 1
  while texts[first] do
    local period, count = best_repeat(texts, first)
    local body = table.move(texts, first, first + period - 1, 1, {})
    folded[#folded + 1] = count == 1 and texts[first]
      or nest(("for _ = 1, %d do"):format(count), fold_repeats(body), "end")
    first = first + period * count
  end
  return folded
end

local function under_conditions(lines)
  local texts, run = {}, {}
  for i, line in ipairs(lines) do
    run[#run + 1] = line.text
    local following = lines[i + 1]
    if not line.condition then
      texts[#texts + 1], run = line.text, {}
    elseif not following or following.condition ~= line.condition then
      local head = ("if %s then"):format(line.condition)
      texts[#texts + 1] = #run == 1 and not line.is_compound and ("%s %s end"):format(head, run[1])
        or nest(head, fold_repeats(run), "end")
      run = {}
    end
  end
  return fold_repeats(texts)
end

---@class Style
---@field follows_longest boolean the setup depends on the length, so what lasts has the longest
---@field has_used_longest? boolean is set as the block is written

---@param block Block
---@param style Style
---@return string[]
function statements.of_block(block, style)
  local lines = {}
  for gap = 1, #block + 1 do
    add_frees(lines, block.frees[gap] or {})
    if block[gap] then
      add_column(lines, block[gap], style)
    end
  end
  return under_conditions(lines)
end

return statements

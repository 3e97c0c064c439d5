-- What the lessons say and show agrees with what their commands give.
local t = require("tests.harness")

-- Each `$ oomsim` line of a lesson, with the text from there to the next.
local function commands_in(lesson)
  local commands = {}
  for line in lesson:gmatch("[^\n]+") do
    local command = line:match("^%$ oomsim (.*)$")
    if command then
      table.insert(commands, { line = command, words = command:gsub("%s+#.*", "") })
    elseif commands[1] then
      table.insert(commands[#commands], line)
    end
  end
  return commands
end

-- A lesson may show two parts of one command's output, if a comment on the command names each.
local function check_repeated(topic, first, second)
  assert(first.line ~= second.line, ("%s shows `%s` twice"):format(topic, first.line))
  local printed = t.oomsim(first.words).out
  for _, shown in ipairs({ first, second }) do
    for number, line in ipairs(shown) do
      if number == 1 or line:find("|", 1, true) then
        t.contains(printed, line)
      end
    end
  end
end

t.test("no lesson shows one command twice with output that it doesn't give", function()
  local count = 0
  for topic in t.oomsim("learn").out:gmatch("\n +%d+  (%S+)") do
    local earlier = {}
    for _, command in ipairs(commands_in(t.oomsim({ "learn", topic }).out)) do
      if earlier[command.words] then
        check_repeated(topic, earlier[command.words], command)
      end
      earlier[command.words], count = command, count + 1
    end
  end
  assert(count > 14, "the lessons' commands weren't found")
end)

local RATIOS = {
  { "half as much again", 1.5 },
  { "half again", 1.5 },
  { "half", 0.5 },
  { "twice", 2 },
}

local function ratios_in(lesson)
  local text, ratios = lesson:gsub("%s+", " "):gsub("half%-precision", ""), {}
  text = text:gsub("%-%-precision half", "")
  for _, row in ipairs(RATIOS) do
    local count
    text, count = text:gsub("%f[%a]" .. row[1] .. "%f[%A]", "")
    if count > 0 then
      table.insert(ratios, row[2])
    end
  end
  return ratios
end

t.test("a ratio to the parameters that a lesson puts in words is that of its figures", function()
  for name, category in pairs({
    ["10-autocast"] = "autocast_cache",
    ["11-optimizer"] = "optimizer_state",
  }) do
    local alive = t.json("run lessons/" .. name .. " --capacity 80GiB").ranks[1].peak.categories
    local ratios = ratios_in(t.oomsim({ "learn", name }).out)
    t.equal(#ratios, 1, "different ratios in " .. name)
    t.near(alive[category] / alive.parameters, ratios[1], 0.01, name)
  end
end)

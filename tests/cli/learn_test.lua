-- oomsim learn
local t = require("tests.harness")

local function lesson_file(lesson, more)
  return t.write(
    "mine.lua",
    ([[local sim = require("sim")
    return { about = "Mine.", defaults = { capacity = "1GiB" },
      options = { { "size", "in MiB", default = 30 } },
      run = function(options) sim.alloc(options.size * sim.MiB, "x") end, %s %s }]]):format(
      lesson,
      more or ""
    )
  )
end

t.test("every lesson runs, has all its figures, and its claims hold", function()
  local count = 0
  for topic in t.oomsim("learn").out:gmatch("\n +%d+  (%S+)") do
    local ran = t.oomsim({ "learn", topic })
    t.equal(ran.status, 0, topic .. ": " .. ran.err .. ran.out)
    t.contains(ran.out, " 0 failed.")
    for _, fault in ipairs({ "{", "(none in this run)", "takes 0 bytes", "nothing to narrate" }) do
      assert(not ran.out:find(fault, 1, true), ("%s has %q:\n%s"):format(topic, fault, ran.out))
    end
    count = count + 1
  end
  t.equal(count, 14, "lessons")
end)

t.test("a lesson is found by its number, its topic or its file's name", function()
  local told = t.oomsim("learn order").out
  t.contains(told, "reserved memory has gone from 32 MiB to 64 MiB")
  for _, name in ipairs({ "4", "04-order", "lessons/04-order" }) do
    t.equal(t.oomsim({ "learn", name }).out, told, name)
  end
  t.refused(t.oomsim("learn ordr"), "did you mean 'order'?")
  t.refused(t.oomsim("learn 99"), "no lesson '99'")
  t.refused(t.oomsim("learn order --frist small"), "did you mean '--first'?")
  t.refused(t.oomsim("learn tests/fixtures/allocator/default.jsonl.gz"), "replay --narrate")
end)

t.test("a changed copy gets its own figures, and its claims are held against them", function()
  local source = t.oomsim("learn order --source").out
  t.equal(source, t.read("scenarios/lessons/04-order.lua"))
  local ran = t.oomsim({ "learn", t.write("copy.lua", (source:gsub('"16MiB"', '"12MiB"'))) })
  t.contains(ran.out, "reserved memory has gone from 32 MiB to 56 MiB")
  t.contains(ran.out, "FAILED")
  t.equal(ran.status, 1)
end)

t.test("a student's options apply to every scene, and the claims are then left out", function()
  local ran = t.oomsim("learn pinning --capacity 2GiB")
  t.equal(ran.status, 0)
  t.contains(ran.out, "Only (none in this run) of 2 GiB")
  t.contains(ran.out, "the text was written for the defaults")
end)

t.test("figures name a run, and take differences", function()
  local path = lesson_file([[lesson = { {}, { options = { size = 100 } },
    "{peak_reserved@1}, {temporaries}, {peak_reserved - peak_reserved@1}, {retries}" }]])
  t.contains(t.oomsim({ "learn", path }).out, "30 MiB, 100 MiB, 70 MiB, 0\n")
end)

t.test("a scenario without a lesson is narrated", function()
  t.contains(t.oomsim({ "learn", lesson_file("") }).out, "1. Allocate 30 MiB: x")
end)

t.test("a broken lesson is refused with its file and the place", function()
  for lesson, cause in pairs({
    ['"text"'] = "`lesson` must be a list",
    ["{ 5 }"] = "item 1 of the lesson: it must be a paragraph",
    ['{ "{step}" }'] = "a figure needs a scene before it",
    ['{ {}, "{peak_reservd}" }'] = "did you mean 'peak_reserved'",
    ['{ {}, "{step@2}" }'] = "no such run so far",
    ['{ { show = "mapp" } }'] = "did you mean 'map'",
    ['{ { show = "narration", events = "soon" } }'] = "not 'soon'",
    ["{ { options = { sise = 1 } } }"] = "did you mean '--size'",
    ["{ { compare = {} } }"] = "`compare` lists",
  }) do
    t.refused(t.oomsim({ "learn", lesson_file("lesson = " .. lesson) }), "mine.lua", cause)
  end
end)

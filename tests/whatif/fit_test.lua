local t = require("tests.harness")
local MiB = t.MiB

local FIT = "fit tests/whatif/blocks.lua "

t.test("fit finds the largest batch from any start, with its headroom", function()
  for _, start in ipairs({ 1, 4, 10, 11, 5000 }) do
    local found, status = t.json(FIT .. "--vary batch --seq 48 --batch " .. start)
    t.equal(found.largest, 10)
    t.equal(found.spare, 40 * MiB)
    t.equal(status, 0)
  end
  t.contains(t.oomsim(FIT).out, "The largest batch that fits is 10, with 0 bytes of headroom.")
end)

t.test("fit says when a smaller value fails, and looks past a failure", function()
  for _, start in ipairs({ 1, 8, 9 }) do
    local line = FIT .. "--unlucky 8 --batch " .. start
    local found = t.json(line)
    t.equal(found.largest, 10)
    t.equal(table.concat(found.exceptions, " "), "8")
    t.contains(t.oomsim(line).out, "Not every smaller batch fits: it fails with 8.")
  end
  t.contains(t.oomsim(FIT .. "--unlucky 11").out, "an allocator setting may save it")
end)

t.test("fit varies text that holds numbers, within a range or a list", function()
  t.equal(t.json(FIT .. "--vary seq").largest, 125)
  t.equal(t.json(FIT .. "--vary seq --seq 7,300,9").largest, 125)
  t.equal(t.json(FIT .. "--vary seq=16..400:16").largest, 112)
  t.equal(t.json(FIT .. "--vary batch=1..64:x2").largest, 8)
  t.equal(t.json(FIT .. "--vary batch=16,3,6").largest, 6)
  t.contains(t.oomsim(FIT .. "--vary batch=1..5").out, "No value beyond it was tried")
end)

t.test("fit tells a limit of the scenario from one of memory", function()
  t.equal(t.json(FIT .. "--vary seq --batch 1").largest, 400)
  local out = t.oomsim(FIT .. "--vary seq --batch 1").out:gsub("\n", " ")
  t.contains(out, "The limit isn't memory. At 401: ")
  t.contains(out, "only 400 positions")
end)

t.test("when nothing fits, largest is null and the status 1", function()
  local ran = t.oomsim(FIT .. "--capacity 50MiB --json")
  t.equal(ran.status, 1)
  t.contains(ran.out, '"largest": null')
end)

t.test("fit finds the smallest value, capacity or card", function()
  t.equal(t.json(FIT .. "--vary shards --smallest --batch 64").smallest, 7)
  t.equal(t.json(FIT .. "--vary capacity --outside 100MiB").smallest, 500 * MiB)
  t.equal(t.json(FIT .. "--vary outside").largest, 600 * MiB)
  local card = t.json(FIT .. "--vary gpu --batch 300 --outside 0")
  t.equal(card.smallest, "rtx5090")
  t.equal(t.json(FIT .. "--vary gpu=H200,a100,t4 --batch 300").smallest, "a100-40")
end)

t.test("a card keeps its default outside while its capacity varies", function()
  local outside = t.json("run tests/whatif/blocks.lua --gpu t4").outside
  t.equal(t.json(FIT .. "--vary capacity --gpu t4").smallest, outside + 400 * MiB)
end)

t.test("with --seeds a value has to fit with each", function()
  t.equal(t.json(FIT .. "--risky --steps 3 --seq 1 --seeds 3").largest, 500)
  t.equal(t.json(FIT .. "--risky --steps 3 --seq 1 --seeds 4").largest, 5)
end)

t.test("fit finds a trace's smallest capacity", function()
  local trace = t.path("job.jsonl")
  t.oomsim({ "run", "tests/whatif/blocks.lua", "--buckets", "--trace", trace })
  t.equal(t.json({ "fit", trace }).smallest, 500 * MiB)
end)

t.test("fit's output doesn't depend on the threads", function()
  t.same_on_any_threads(FIT .. "--unlucky 8 --json")
end)

t.test("fit refuses what it can't vary", function()
  t.refused(t.oomsim(FIT .. "--vary bacth"), "did you mean '--batch'")
  t.refused(t.oomsim(FIT .. "--vary buckets"), "'oomsim sweep' varies any")
  t.refused(t.oomsim(FIT .. "--vary batch --vary seq"), "one option at a time")
  t.refused(t.oomsim(FIT .. "--vary batch=9..3"), "from the smaller value to the larger")
  t.refused(t.oomsim(FIT .. "--vary batch=1,x"), "--batch x")
  t.refused(t.oomsim(FIT .. "--vary gpu --capacity 1GiB"), "can't go with --capacity")
  t.refused(t.oomsim(FIT .. "--alloc-conf bad:1"), "'bad' is not modelled")
  t.refused(t.oomsim(FIT .. "--arond 2"), "did you mean '--around'")
end)

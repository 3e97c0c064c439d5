-- run --like, on a scenario that asks for 5 GiB and then for 4 more.
local t = require("tests.harness")
local MiB, GiB = t.MiB, t.GiB

local SCENARIO = [[
local sim = require("sim")
return { run = function() sim.alloc(5 << 30) sim.alloc(4 << 30) end }
]]
local MESSAGE = "CUDA out of memory. Tried to allocate 4.00 GiB (GPU 0; 8.00 GiB total capacity; "
  .. "5.00 GiB already allocated; 2.25 GiB free; 5.00 GiB reserved in total by PyTorch)"

local function words(log, ...)
  return { "run", t.write("two.lua", SCENARIO), "--like", t.write("job.log", log), ... }
end

t.test("the card and the release of a message give that message again", function()
  local result, status = t.json(words(MESSAGE:sub(1, 50) .. "\n" .. MESSAGE))
  t.equal(status, 1)
  t.equal(result.oom.message, MESSAGE)
  t.equal(result.like.reported.outside, 768 * MiB)
  for key, size in pairs({ tried = 4, allocated = 5, reserved = 5, free = 2.25 }) do
    t.equal(result.like.reported[key], size * GiB, key)
    t.equal(result.like.simulated[key], size * GiB, key)
  end
end)

t.test("options that are given win over the message", function()
  t.equal(t.json(words(MESSAGE, "--outside=0")).oom.free, 3 * GiB)
  t.contains(t.json(words(MESSAGE, "--torch", "2.10")).oom.message, "of which 2.25 GiB is free")
  t.equal(t.json(words(MESSAGE, "--gpu", "a100-40")).oom, nil)
  local fitting = t.json(words(MESSAGE, "--capacity", "10GiB")).like.simulated
  t.equal(fitting.tried, nil)
  t.equal(fitting.reserved, 9 * GiB)
  t.equal(fitting.free, 256 * MiB)
end)

t.test("a memory fraction is taken too", function()
  local limited =
    MESSAGE:gsub("8.00", "16.00"):gsub("2.25 GiB free", "9.00 GiB free; 8.00 GiB allowed")
  t.equal(t.json(words(limited)).oom.message, limited)
end)

t.test("the text sets reported beside simulated", function()
  local out = t.oomsim(words(MESSAGE, "--outside", "1GiB")).out
  t.contains(out:gsub(" +", " "), "free 2.25 GiB 2.00 GiB -256.00 MiB")
  t.contains(out, "Taken from it: --capacity 8589934592 --torch 1.7\n")
end)

t.test("a message that doesn't describe its card is refused", function()
  t.refused(t.oomsim(words("all is well")), "--like", "job.log", "no out-of-memory message")
  t.refused(t.oomsim(words(MESSAGE:sub(1, 90))), "job.log: line 1", "doesn't give the capacity")
  t.refused(t.oomsim(words((MESSAGE:gsub("5.00", "25.00")))), "job.log: line 1", "don't add up")
end)

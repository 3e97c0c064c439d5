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
  local limited = MESSAGE:gsub("8.00", "16.00")
    :gsub("2.25 GiB free", "9.00 GiB free; 8.00 GiB allowed")
  t.equal(t.json(words(limited)).oom.message, limited)
end)

t.test("the text sets reported beside simulated", function()
  local out = t.oomsim(words(MESSAGE, "--outside", "1GiB")).out
  t.contains(out:gsub(" +", " "), "free 2.25 GiB 2.00 GiB -256.00 MiB")
  t.contains(out, "Options taken from the message: --capacity 8589934592 --torch 1.7\n")
end)

local function on_card(capacity)
  return (MESSAGE:gsub("8.00 GiB total", capacity .. " GiB total"))
end

t.test("the card is inferred from the capacity, or it says that it can't tell", function()
  for _, row in ipairs({
    { "14.56", "t4", "only the t4" },
    { "39.39", "a100-40", "only the a100-40" },
    { "79.25", "a100-80", "The GPU could be any of h100, h800, h100pcie, a100-80, a800" },
    { "79.11", "h100", "The GPU could be any of" },
    { "23.99", "rtx4090", "any of rtx4090, a5000, rtx3090" }, -- under Windows
    { "63.29", nil, "has a capacity of 63.29 GiB. Assumes the kernels of the a100-40" },
  }) do
    local result = t.json(words(on_card(row[1])))
    t.equal(result.gpu, row[2], row[1])
    t.equal(result.capacity, result.like.reported.capacity, row[1])
    t.contains(table.concat(result.notes), row[3])
  end
  t.equal(t.json(words(on_card("14.56"), "--gpu", "l4")).gpu, "l4")
end)

t.test("of the cards that it may be, the scenario's own is kept", function()
  local scenario =
    t.write("own.lua", "return { defaults = { gpu = 'h800' }, run = function() end }")
  for capacity, gpu in pairs({ ["79.25"] = "h800", ["14.56"] = "t4" }) do
    t.equal(t.json({ "run", scenario, "--like", t.write("job.log", on_card(capacity)) }).gpu, gpu)
  end
end)

t.test("a T4's message gets a T4's kernels", function()
  local job = "run train --model llama-3.2-1b --config '{\"num_hidden_layers\":1}' --steps 1 "
    .. "--batch 1 --seq 64 --precision fp16 --attention flash --torch 2.10 --like "
  t.refused(t.oomsim(job .. t.quote(t.write("job.log", on_card("14.56")))), "Ampere")
end)

t.test("it says when the two requests are far apart", function()
  for tried, is_far in pairs({ ["204.00 MiB"] = true, ["2.50 GiB"] = false }) do
    local message = MESSAGE:gsub("4.00 GiB", tried)
    t.equal(t.json(words(message)).like.far_apart, is_far, tried)
    t.equal(t.oomsim(words(message)).out:find("differ widely") ~= nil, is_far, tried)
  end
end)

t.test("a message that doesn't describe its card is refused", function()
  t.refused(t.oomsim(words("all is well")), "--like", "job.log", "no out-of-memory message")
  t.refused(t.oomsim(words(MESSAGE:sub(1, 90))), "job.log: line 1", "doesn't give the capacity")
end)

t.test("a message with more than its card holds still gives the card", function()
  local ran = t.oomsim(words((MESSAGE:gsub("5.00", "25.00"))))
  t.contains(ran.out, "don't add up to its GPU's capacity")
  t.contains(ran.out, "Options taken from the message: --capacity")
  assert(not ran.out:match("Options taken from the message[^\n]*%-%-outside"), ran.out)
end)

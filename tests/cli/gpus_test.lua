-- The cards. Their figures are held against docs/gpus.md, which quotes the public messages.
local t = require("tests.harness")
local MiB = t.MiB

local function on(gpu, torch)
  local idle = t.write("idle.lua", "return { run = function() end }")
  return (t.json({ "run", idle, "--gpu", gpu, "--torch", torch or "2.10" }))
end

local function table_rows(pattern)
  local rows = {}
  for line in t.read("docs/gpus.md"):gmatch("[^\n]+") do
    local row = { line:match(pattern) }
    rows[#rows + 1] = row[1] and row or nil
  end
  return rows
end

t.test("each card has the capacity and the defaults that the manual states", function()
  local rows = table_rows("^| `([%w-]+)` | (%d+) | %S+ | %d+ | (%S+) | (%S+) |$")
  local smaller = 0
  for _, row in ipairs(rows) do
    for column, torch in pairs({ [3] = "1.10", [4] = "2.10" }) do
      local result, stated = on(row[1], torch), row[column]
      t.equal(result.capacity, row[2] * MiB, row[1])
      t.equal(
        result.outside,
        tonumber(stated) and stated * MiB or on(stated, torch).outside,
        row[1]
      )
      t.contains(result.notes[1], tonumber(stated) and "as reported" or "over from the " .. stated)
    end
    assert(tonumber(row[2]) > smaller, row[1] .. " is out of order")
    smaller = tonumber(row[2])
  end
  t.equal(#rows, #t.json({ "fit", t.path("idle.lua"), "--vary", "gpu" }).trials, "cards")
end)

local function bytes(sizes)
  local sum = 0
  for number, unit in sizes:gmatch("([%d.]+) (%aiB)") do
    sum = sum + number * t[unit]
  end
  return sum
end

t.test("each default follows from the message that it cites", function()
  local rows = table_rows("^| ([%w-]+)\\?%*? | (%d)%.x | (%d.-) | (.-) | (.-) |")
  t.equal(#rows, 13, "messages")
  for _, row in ipairs(rows) do
    local outside = bytes(row[3]) - bytes(row[4]) - bytes(row[5])
    local rounded = math.floor(outside / MiB / 10 + 0.5) * 10 * MiB
    t.equal(on(row[1], row[2] .. ".10").outside, rounded, row[1])
  end
end)

local SPELLINGS = {
  ["a100"] = "a100-40",
  ["A100-80GB"] = "a100-80",
  ["a100_80g"] = "a100-80",
  ["NVIDIA A100-SXM4-80GB"] = "a100-80",
  ["NVIDIA A100 80GB PCIe"] = "a100-80",
  ["v100"] = "v100-16",
  ["Tesla V100-SXM2-32GB"] = "v100-32",
  ["Tesla T4"] = "t4",
  ["NVIDIA GeForce RTX 2080 Ti"] = "rtx2080ti",
  ["4090"] = "rtx4090",
  ["NVIDIA A10G"] = "a10g",
  ["NVIDIA RTX A6000"] = "a6000",
  ["NVIDIA H100 80GB HBM3"] = "h100",
  ["H100-SXM"] = "h100",
}

t.test("a card is known by its common spellings, and a different card is refused", function()
  for spelling, name in pairs(SPELLINGS) do
    t.equal(on(spelling).gpu, name, spelling)
  end
  local others = { "H100 PCIe", "RTX 3080 12GB", "RTX 3060 Ti", "A10", "L40", "rtx", "" }
  for _, other in ipairs(others) do
    t.refused(t.oomsim({ "run", t.path("idle.lua"), "--gpu", other }), "choices are")
  end
end)

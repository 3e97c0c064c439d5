-- The cards, held against docs/gpus.md, and the memory outside the allocator, which is derived here
-- from the public messages.
local t = require("tests.harness")
local MiB, GiB = t.MiB, t.GiB

local SCENARIO = [[
local sim = require("sim")
return {
  options = { { "world", "", default = 1 }, { "take", "", kind = "size" } },
  ranks = function(options) return options.world end,
  run = function(options) if options.take then sim.alloc(options.take) end end,
}
]]

local function words(gpu, ...)
  return { "run", t.write("one.lua", SCENARIO), "--gpu", gpu, ... }
end

local function on(gpu, ...)
  return t.json(words(gpu, ...))
end

t.test("each card has the capacity that the manual states", function()
  local count, smaller = 0, 0
  for name, capacity in t.read("docs/gpus.md"):gmatch("`([%w-]+)` (%d%d%d%d+)") do
    t.equal(on(name).capacity, capacity * MiB, name)
    assert(capacity + 10 > smaller, name .. " is out of order")
    count, smaller = count + 1, tonumber(capacity)
  end
  t.equal(count, #t.json({ "fit", t.path("one.lua"), "--vary", "gpu" }).trials, "cards")
end)

local function mebibytes(sizes)
  local sum = 0
  for number, unit in sizes:gmatch("([%d.]+) (%aiB)") do
    sum = sum + number * t[unit] / MiB
  end
  return sum
end

local function messages(wanted, above_gigabytes, most_gigabytes)
  local found = {}
  for line in t.read("tests/fixtures/outside.csv"):gmatch("\n([^\n]+)") do
    local group, capacity, free, reserved = line:match("^(.-),(.-),(.-),(.-),")
    local gigabytes = mebibytes(capacity) / 1024
    local outside = mebibytes(capacity) - mebibytes(free) - mebibytes(reserved)
    local is_sized = gigabytes > (above_gigabytes or 0) and gigabytes <= (most_gigabytes or 999)
    if group == wanted and is_sized and outside <= 2560 then
      found[#found + 1] = outside
    end
  end
  return found
end

local function percentile(values, share)
  table.sort(values)
  local whole, part = math.modf(1 + share * (#values - 1))
  local value = values[whole] + (values[whole + 1] - values[whole]) * part
  return math.floor(value / 10 + 0.5) * 10
end

-- Also holds the manual's table to them.
local function spread_of(values)
  local low, high = percentile(values, 0.1), percentile(values, 0.9)
  local median = percentile(values, 0.5)
  t.contains(t.read("docs/gpus.md"), ("| %d | %d | %d to %d |"):format(#values, median, low, high))
  return low, median, high
end

t.test("each default and its range follow from the public messages", function()
  for _, row in ipairs({
    { "t4", "2.10", messages("2.x", 0, 16) },
    { "l4", "2.10", messages("2.x", 16, 48) },
    { "a6000", "2.10", messages("2.x", 16, 48) },
    { "h100", "2.10", messages("2.x", 48) },
    { "k80", "1.10", messages("1.x Kepler") },
    { "gtx1080ti", "1.10", messages("1.x Pascal") },
    { "v100-32", "1.10", messages("1.x Volta") },
    { "t4", "1.7", messages("1.x Turing") },
    { "a100-40", "1.10", messages("1.x Ampere") },
  }) do
    local low, median, high = spread_of(row[3])
    local result = on(row[1], "--torch", row[2])
    t.equal(result.outside, median * MiB, row[1])
    t.contains(result.notes[1], ("%d to %d"):format(low, high))
  end
end)

local function nccl_shares(...)
  local shares = {}
  for _, sizes in ipairs({ ... }) do
    local group = sizes[2] <= 16 and { 0, 16 } or sizes[2] <= 48 and { 16, 48 } or { 48 }
    local alone = percentile(messages("2.x", table.unpack(group)), 0.5)
    for _, outside in ipairs(messages("ranks", table.unpack(sizes))) do
      shares[#shares + 1] = outside - alone
    end
  end
  return shares
end

t.test("several ranks add NCCL's share, which follows from the messages of ranks", function()
  for gpu, shares in pairs({
    rtx5090 = nccl_shares({ 0, 16 }, { 16, 32 }),
    h100 = nccl_shares({ 32, 48 }, { 48, 999 }),
  }) do
    local _, share = spread_of(shares)
    t.equal(on(gpu, "--world", "2").outside - on(gpu).outside, share * MiB, gpu)
  end
  t.equal(on("h100", "--world", "2", "--outside", "1GiB").outside, GiB)
end)

-- An H100 has 81009 MiB. With 510 to 880 outside, 80129 are surely usable and 80499 at best.
t.test("a verdict within the range of the default is too close to call", function()
  for _, row in ipairs({
    { "80128MiB", 0, false },
    { "80130MiB", 0, true },
    { "80498MiB", 1, true },
    { "80500MiB", 1, false },
  }) do
    local take, wanted_status, is_close = table.unpack(row)
    local result, status = on("h100", "--take", take)
    t.equal(status, wanted_status, take)
    t.equal(result.too_close_to_call, is_close, take)
    local headline = t.oomsim(words("h100", "--take", take)).out:match("[^\n]*")
    t.equal(headline:find("too close to call") ~= nil, is_close, take)
    t.equal(on("h100", "--take", take, "--outside", "700MiB").too_close_to_call, false, take)
  end
  t.contains(t.oomsim(words("h100", "--take", "80300MiB")).out, "Fits: 9.00 MiB of headroom")
  t.equal(on("h100", "--take", "40500MiB", "--memory-fraction", "0.5").too_close_to_call, false)
end)

t.test("fit says so too", function()
  local fit = { "fit", t.write("one.lua", SCENARIO), "--gpu", "h100", "--vary", "take" }
  t.contains(t.oomsim(fit).out:gsub("\n", " "), "of headroom, which is too close to call")
end)

-- PyTorch 2.10 takes 8.125 MiB on both under `oomsim record`. Forward and backward have one each.
t.test("a Blackwell card gets an A100's workspace, and needs PyTorch 2.7", function()
  local function run(gpu)
    local result = t.json("run train --model mlp --gpu " .. gpu)
    return result.ranks[1].peak.categories.workspace, table.concat(result.notes)
  end
  for _, gpu in ipairs({ "b200", "rtx5090" }) do
    local workspace = run(gpu)
    t.equal(workspace, (run("a100-40")), gpu)
    t.equal(run("h100") - workspace, 2 * (32 - 8.125) * MiB, gpu)
    t.contains(select(2, run(gpu .. " --torch 2.5")), "needs PyTorch 2.7 or later")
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
  ["NVIDIA GeForce RTX 4060"] = "rtx4060",
  ["NVIDIA GeForce RTX 5090"] = "rtx5090",
  ["NVIDIA RTX A4000"] = "a4000",
  ["NVIDIA RTX 6000 Ada Generation"] = "rtx6000ada",
  ["NVIDIA RTX PRO 6000 Blackwell Server Edition"] = "rtxpro6000",
  ["NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition"] = "rtxpro6000",
  ["NVIDIA A10"] = "a10",
  ["NVIDIA A40"] = "a40",
  ["NVIDIA A800-SXM4-80GB"] = "a800",
  ["NVIDIA A800 80GB PCIe"] = "a800",
  ["NVIDIA L40"] = "l40",
  ["NVIDIA L40S"] = "l40s",
  ["NVIDIA H100 PCIe"] = "h100pcie",
  ["NVIDIA H100 NVL"] = "h100nvl",
  ["NVIDIA H20"] = "h20",
  ["NVIDIA H800"] = "h800",
  ["NVIDIA B200"] = "b200",
}

t.test("a card is known by its common spellings, and a different card is refused", function()
  for spelling, name in pairs(SPELLINGS) do
    t.equal(on(spelling).gpu, name, spelling)
  end
  local others =
    { "H800 PCIe", "RTX 3080 12GB", "RTX 4060 Ti", "A800 40GB", "RTX 6000", "GB200", "rtx", "" }
  for _, other in ipairs(others) do
    t.refused(t.oomsim(words(other)), "choices are")
  end
end)

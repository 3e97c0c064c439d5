local t = require("tests.harness")
local MiB = t.MiB

local JOB = "tests/whatif/blocks.lua"
local COMPARE = "compare " .. JOB .. " "

t.test("compare gives the change by category, however the variants are written", function()
  for _, line in ipairs({ "--buckets false,true", "--vary buckets", "--batch 4 --vs --buckets" }) do
    local change = t.json(COMPARE .. line).change
    t.equal(change.categories.ddp_buckets, 100 * MiB, line)
    t.equal(change.categories.activations, 0, line)
    t.equal(change.peak_reserved, 100 * MiB, line)
  end
  local out = t.oomsim(COMPARE .. "--buckets both").out:gsub(" +", " ")
  t.contains(out, "buckets false buckets true change\n")
  t.contains(out, "DDP buckets - 100.00 MiB +100.00 MiB\n")
end)

t.test("pairs for several options go together", function()
  local variants = t.json(COMPARE .. "--batch 4,2 --vary seq=50,10").variants
  t.equal(variants[2].label, "batch 2, seq 10")
  t.equal(variants[2].peak_allocated, 40 * MiB)
end)

t.test("a variant that dies is measured on a larger device", function()
  local second = t.json(COMPARE .. "--batch 4,30").variants[2]
  t.equal(second.outcome.fits, false)
  t.equal(second.peak_allocated, 3000 * MiB)
  t.contains(t.oomsim(COMPARE .. "--batch 4,30").out, "on a GPU that is large enough")
end)

t.test("compare takes two files", function()
  t.oomsim({ "run", JOB, "--batch", "6", "--trace", t.path("six.jsonl") })
  t.equal(t.json({ "compare", JOB, t.path("six.jsonl") }).change.peak_allocated, 200 * MiB)
end)

t.test("long paths keep their ends, and nvidia-smi's total needs the CUDA context", function()
  local paths = {}
  for i, name in ipairs({ "before", "after" }) do
    paths[i] = t.path(("run-"):rep(12) .. name .. ".pickle")
    t.oomsim({ "run", JOB, "--snapshot", paths[i] })
  end
  local told = t.oomsim({ "compare", paths[1], paths[2] }).out
  assert(told:find("^[^\n]*before%.pickle +%.%.%.%S*after%.pickle"), told)
  t.equal(told:find("nvidia-smi", 1, true), nil)
  t.contains(t.oomsim({ "compare", paths[1], paths[2], "--outside", "1MiB" }).out, "nvidia-smi")
  t.contains(t.oomsim({ "advise", paths[1] }).out, "finds the smallest capacity that fits")
end)

t.test("compare needs exactly two variants", function()
  t.refused(t.oomsim(COMPARE), "no option has more than one value")
  t.refused(t.oomsim(COMPARE .. "--batch 1,2,3"), "two different values here, not 3")
  t.refused(t.oomsim(COMPARE .. "--vs --bacth 2"), "did you mean '--batch'")
  t.refused(t.oomsim(COMPARE .. "absent.lua"), "absent.lua: there is no such file")
end)

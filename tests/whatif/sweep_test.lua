local t = require("tests.harness")
local MiB = t.MiB

local SWEEP = "sweep tests/whatif/blocks.lua "

local function column(line, key)
  local values = {}
  for i, point in ipairs(t.json(SWEEP .. line).points) do
    values[i] = tostring(point.options[key])
  end
  return table.concat(values, "|")
end

local SPELLINGS = {
  { "--batch 4,8,16", "batch", "4|8|16" },
  { "--batch=4,8,4", "batch", "4|8" },
  { "--batch '4, 8'", "batch", "4|8" },
  { "--batch 2..5", "batch", "2|3|4|5" },
  { "--batch 2-4", "batch", "2|3|4" },
  { "--batch 1,4..13:4", "batch", "1|4|8|12" },
  { "--batch 1..20:x2", "batch", "1|2|4|8|16" },
  { "--vary batch=4,8 --vary batch=2", "batch", "4|8|2" },
  { "--vary seq=10,20", "seq", "10|20" },
  { "--seq 10..30:10", "seq", "10|20|30" },
  { "--vary 'seq=10,20;30'", "seq", "10,20|30" },
  { "--capacity 1..2GiB:512MiB", "capacity", "1073741824|1610612736|2147483648" },
  { "--memory-fraction 0.1..0.3:0.1", "memory_fraction", "0.1|0.2|0.3" },
  { "--buckets false,true", "buckets", "false|true" },
  { "--vary buckets", "buckets", "false|true" },
  { "--addresses both", "addresses", "down|up" },
  { "--gpu A100,t4", "gpu", "a100-40|t4" },
  { "--torch 1.10,2.10", "torch", "1.10|2.10" },
  { "--vary max_split_size_mb=default,64", "max_split_size_mb", "|64" },
  {
    "--vary 'alloc-conf=default,roundup_power2_divisions:[64:2,>:4]'",
    "alloc_conf",
    "|roundup_power2_divisions:[64:2,>:4]",
  },
}

t.test("sweep reads lists and ranges as people type them", function()
  for _, case in ipairs(SPELLINGS) do
    t.equal(column(case[1], case[2]), case[3], case[1])
  end
end)

t.test("the last axis changes fastest, and each point is what run gives", function()
  local points = t.json(SWEEP .. "--batch 4,12 --buckets both").points
  t.equal(#points, 4)
  t.equal(points[2].runs[1].peak_reserved, 500 * MiB)
  t.equal(points[2].runs[1].spare, 500 * MiB)
  t.equal(points[3].runs[1].fits, false)
  t.equal(points[3].runs[1].cause, "too_big")
end)

t.test("the commas of --seq and --alloc-conf belong to their value", function()
  local line = "--seq 10,20 --alloc-conf max_split_size_mb:64,roundup_power2_divisions:4 "
  t.equal(column(line .. "--batch 1,2", "batch"), "1|2")
  t.contains(t.oomsim(SWEEP .. line .. "--batch 1,2").out, "Every run gets the whole list of --seq")
  t.refused(t.oomsim(SWEEP .. line), "use --vary seq=A,B")
end)

t.test("an allocator setting is varied beside the user's others", function()
  local line = "--batch 3 --alloc-conf roundup_power2_divisions:2 --vary max_split_size_mb=64,128"
  t.equal(t.json(SWEEP .. line).points[2].runs[1].peak_allocated, 384 * MiB)
end)

t.test("over seeds, sweep gives the risk", function()
  local line = SWEEP .. "--risky --steps 20 "
  local out = t.oomsim(line .. "--seeds 100").out
  t.contains(out, "fails in 5 of 100 shuffles, first at step 3 (seed 3: ")
  t.contains(t.oomsim(line .. "--seeds 3").out, "fits in all 3 shuffles")
  t.equal(t.json(line .. "--seeds 8 --seed 4").points[1].first_failing_step, 7)
  t.equal(t.json(line .. "--seed 11,12,19").points[1].failures, 2)
end)

t.test("sweep says how much depends on the address order", function()
  local out = t.oomsim(SWEEP .. "--addresses both --batch 4,12").out
  t.contains(out, "changes the verdict in 0 of 2 comparisons")
end)

t.test("a refused point is shown as one, and a sweep of nothing else is bad input", function()
  local points = t.json(SWEEP .. "--batch 1 --vary seq=400,401").points
  t.equal(points[1].runs[1].fits, true)
  t.contains(points[2].runs[1].refused, "only 400 positions")
  t.refused(t.oomsim(SWEEP .. "--vary seq=401,402"), "only 400 positions")
end)

t.test("CSV keeps text as text", function()
  local out = t.oomsim(SWEEP .. [[--csv --vary 'tag==1+1;a,"b";-2;@x;plain']]).out
  t.contains(out, "tag,seed,fits,step,rank,cause,demand,caught,peak_allocated,peak_reserved,")
  for _, cell in ipairs({ [["'=1+1"]], [["a,""b"""]], [["'-2"]], [["'@x"]], "plain" }) do
    t.contains(out, "\n" .. cell .. ",0,true,,,,,0,419430400,419430400,")
  end
end)

t.test("a file gets the format that its name says", function()
  for _, flag in ipairs({ "--out", "--csv" }) do
    local path = t.path(flag .. ".csv")
    t.equal(t.oomsim(SWEEP .. flag .. " " .. t.quote(path) .. " --batch 1,2").out, "")
    t.equal(t.read(path), t.oomsim(SWEEP .. "--csv --batch 1,2").out)
  end
  t.oomsim(SWEEP .. "--batch 1,2 --out " .. t.quote(t.path("grid.json")))
  t.equal(#t.decode(t.read(t.path("grid.json"))).points, 2)
end)

t.test("a sweep that is interrupted leaves the old file, and no other", function()
  t.shell("mkdir " .. t.quote(t.path("out")))
  local path = t.write("out/grid.csv", "old")
  -- A shell starts a background job with Ctrl-C ignored, so the watcher is the one that goes there.
  local script = [[(until ls "$1".*.part; do kill -0 $$ || exit; sleep 0.02; done
    kill -INT $$
    for _ in $(seq 100); do sleep 0.1; kill -0 $$ || exit; done; kill -KILL $$) >/dev/null 2>&1 &
    exec "$2" ]] .. SWEEP .. [[--steps 1000000000 --seeds 2 --out "$1"]]
  local words = { "sh -c", t.quote(script), "sh", t.quote(path), t.quote(t.program), "; echo $?" }
  t.equal(t.shell(table.concat(words, " ")).out, "130\n")
  t.equal(t.read(path), "old")
  t.equal(t.shell("ls " .. t.quote(t.path("out"))).out, "grid.csv\n")
end)

t.test("sweep's output doesn't depend on the threads", function()
  t.same_on_any_threads(SWEEP .. "--batch 1..12 --risky --steps 9 --seeds 4 --csv")
end)

t.test("sweep refuses a bad grid before it runs", function()
  for line, fault in pairs({
    [""] = "no option has more than one value",
    ["--batch 4,x"] = "--batch x",
    ["--batch 4,"] = "whole number",
    ["--batch 1..9:0"] = "write a range as",
    ["--batch 0..9:x2"] = "write a range as",
    ["--batch 1..99999999999999999999"] = "write a range as",
    ["--batch 1..2000000000"] = "more than 100000 values",
    ["--batch 1..200 --shards 1..200"] = "40000 combinations",
    ["--capacity 1GiB..2GiB"] = "needs a step",
    ["--vary batch"] = "needs its values",
    ["--vary nonsense=1,2"] = "unknown option",
    ["--seed 1,2 --seeds 3"] = "either --seeds",
    ["--batch 1,2 --csv --json"] = "choose one",
    ["--batch 1,2 --out /nonexistent/a.csv"] = "can't write",
  }) do
    t.refused(t.oomsim(SWEEP .. line), fault)
  end
end)

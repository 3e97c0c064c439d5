-- The step cache, idle rounds, skipped cycles, shared ranks and threads change no byte.
local t = require("tests.harness")

local TINY = [[--config '{"n_layer":2,"n_embd":256,"n_head":4,"vocab_size":8000}']]

local CHOICES = {
  { "--seq 256", "--seq 300,512,97", "--seq uniform:200,208", "--lengths normal:300,120" },
  { "", "--world 2", "--world 3 --bucket-view", "--world 2 --data-parallel" },
  { "", "--precision fp16 --skipped-steps 3", "--precision bf16-true", "--precision apex-o2" },
  { "", "", "--accumulate 2", "--empty-cache-every 4", "--eval-steps 2 --eval-every 5" },
  { "", "", "--leak outputs", "--leak loss", "--catch-oom", "--eval-steps 3 --eval-logits gpu" },
  { "", "--attention eager", "--zero-grad zeros", "--optimizer adamw-hf" },
  { "", "--alloc-conf expandable_segments:True", "--alloc-conf max_split_size_mb:32" },
  { "--capacity 330MiB", "--capacity 450MiB", "--capacity 2GiB" },
}

math.randomseed(1)
for _ = 1, 24 do
  local flags = {}
  for i, choices in ipairs(CHOICES) do
    flags[i] = choices[math.random(#choices)]
  end
  local command =
    table.concat(flags, " "):gsub("apex%-o2", flags[2]:find("data") and "bf16" or "%0")
  t.test("short cuts: " .. command:gsub("%s+", " "), function()
    local run = ("run train %s --steps 24 --json %s"):format(TINY, command)
    local short = t.oomsim(run .. " --threads 2")
    t.equal(short.err, "")
    t.equal(short.out, t.oomsim(run .. " --long-way --threads 1").out)
  end)
end

t.test("runs that share their tapes give what each gives alone", function()
  local sweep = ("sweep train %s --seq uniform:100,110 --steps 12 --world 2 --torch 1.10 "):format(
    TINY
  ) .. "--capacity 170MiB,2GiB --batch 4,8 --accumulate 1,2 --seeds 2 --json"
  local shared = t.oomsim(sweep)
  t.contains(shared.out, "fragmentation")
  t.equal(shared.out, t.oomsim(sweep .. " --long-way").out)
end)

t.test("a trace is the same the long way", function()
  local run = ("run train %s --steps 12 --world 2"):format(TINY)
  t.equal(t.trace(run) == t.trace(run .. " --long-way"), true)
end)

t.test("twenty runs give identical bytes", function()
  local run = ("run train %s --lengths lognormal:200,0.7 --sampler sortish --examples 400 "):format(
    TINY
  ) .. "--world 3 --precision fp16 --steps 4 --seed 7 --json"
  local first = t.oomsim(run).out
  t.contains(first, "peak_reserved")
  for _ = 2, 20 do
    t.equal(t.oomsim(run).out, first)
  end
end)

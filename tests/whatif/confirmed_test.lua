-- fit and advise on train, against what real PyTorch did. Each figure is from
--   STANDIN_OUTSIDE=BYTES tests/reference/run TORCH GPU train.py OPTIONS --out FILE
-- with the value that fit found, and with the next.
local t = require("tests.harness")

local DELAYED_OOM = "train --model gpt2 --batch 8 --mask --attention eager --precision fp16 "
  .. "--world 2 --gpu rtx3090 --outside 2500MiB --steps 40 --seq 580,482,537,301,514,567,322,429,"
  .. "497,914,535,251,470,861,610,473,499,246,439,280,638,419,374,724,440,1012,516,354,302,397,520,"
  .. "518,669,352,483,1024,503,306,356,820"

local FITS = {
  {
    "train --model gpt2 --seq 1024 --gpu rtx3090 --outside 710MiB --vary batch",
    largest = 12,
    peak_reserved = 24178065408,
    next_fails_at = 2,
  },
  {
    "train --model gpt2-medium --precision fp16 --world 2 --optimizer adamw-hf --mask --steps 6 "
      .. "--seq 300,512,128,448 --torch 1.10 --gpu v100-16 --outside 1343MiB --vary batch",
    largest = 3,
    peak_reserved = 15535702016,
    next_fails_at = 2,
  },
  {
    "train --model gpt2 --batch 32 --gpu t4 --outside 140MiB --vary seq",
    largest = 249,
    peak_reserved = 15688794112,
    next_fails_at = 2,
  },
  {
    DELAYED_OOM .. " --vary batch=7..8",
    largest = 7,
    peak_reserved = 22802333696,
    next_fails_at = 26,
  },
}

t.test("fit finds the boundary that real PyTorch has", function()
  for _, job in ipairs(FITS) do
    local found, trials = t.json("fit " .. job[1]), {}
    for _, trial in ipairs(found.trials) do
      trials[trial.value] = trial
    end
    t.equal(found.largest, job.largest, job[1])
    t.equal(trials[job.largest].peak_reserved, job.peak_reserved, job[1])
    t.equal(trials[job.largest + 1].step, job.next_fails_at, job[1])
  end
end)

-- In real PyTorch max_split_size_mb:128 fails at step 36, and 64 survives.
t.test("for the delayed OOM, advise puts expandable segments first", function()
  local remedies = t.json("advise " .. DELAYED_OOM).remedies
  t.equal(remedies[1].options.alloc_conf, "expandable_segments:True")
  t.equal(remedies[2].options.alloc_conf, "max_split_size_mb:64")
  t.equal(remedies[2].peak_reserved, 22814916608)
  for _, remedy in ipairs(remedies) do
    assert(remedy.options.alloc_conf ~= "max_split_size_mb:128")
  end
  local moved = t.json("run " .. DELAYED_OOM .. " --alloc-conf max_split_size_mb:128")
  t.equal(moved.oom.step, 36)
end)

-- GPT-2 has 124,439,808 parameters, and DDP keeps a bucket for the gradient of each.
t.test("compare shows that DDP adds its buckets", function()
  local change = t.json("compare train --model gpt2 --world 1,2").change
  t.near(change.categories.ddp_buckets, 124439808 * 4, 0.01)
end)

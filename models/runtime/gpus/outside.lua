-- The memory outside the allocator, as public OOM messages show it.
-- The messages are in tests/fixtures/outside.csv, and a test derives these figures from them.
--
-- Each of the 120 gives capacity - free - reserved. The 11 in which that is over 2.5 GiB are left
-- out, because so much points to another process or library. NCCL's share is from messages of
-- PyTorch 2.x, and is assumed to hold for 1.x and for any number of ranks. The report rag-late
-- isn't among the messages, and checks the sum.
--
-- They are from training and from inference, and were found by searching GitHub's issues and code
-- for the message's wording with common capacities. Those that name another process, lack a figure
-- or look invented weren't collected. Each one's group is model-labelled from its wording, its
-- capacity and the text around it, so a rank whose log doesn't show it counts as a single process.
-- Where the file gives no issue, a code search for the figures finds the message.
local outside = {}

---@class Spread in MiB
---@field low integer the 10th percentile
---@field median integer
---@field high integer the 90th percentile

-- Each row holds for the cards up to its `most`, and has the three figures of a Spread.

-- When kernels are loaded on first use, the context grows with the card. By gigabytes.
local LAZY = {
  { most = 16, 130, 140, 380 },
  { most = 48, 300, 450, 1250 },
  { most = math.huge, 510, 700, 880 },
}

-- When all are loaded at the start, their code is most of it. By compute capability.
local EAGER = {
  { most = 37, 260, 320, 770 },
  { most = 61, 680, 740, 830 },
  { most = 70, 1200, 1360, 1470 },
  { most = 75, 950, 1060, 1500 },
  { most = math.huge, 1450, 1880, 2240 },
}

-- What one of several ranks holds beyond the median of a single process. By gigabytes.
local NCCL = {
  { most = 32, 10, 170, 510 },
  { most = math.huge, 140, 430, 1160 },
}

local function row_for(rows, value)
  for _, row in ipairs(rows) do
    if value <= row.most then
      return row
    end
  end
end

--- With several ranks the range is the single process's, moved by NCCL's median, or NCCL's own
--- where that reaches further.
---@param gpu Gpu
---@param loads_kernels_lazily boolean
---@param ranks integer
---@return Spread
function outside.estimate(gpu, loads_kernels_lazily, ranks)
  local low, median, high = table.unpack(
    loads_kernels_lazily and row_for(LAZY, gpu.gigabytes) or row_for(EAGER, gpu.capability)
  )
  if ranks == 1 then
    return { low = low, median = median, high = high }
  end
  local least, share, most = table.unpack(row_for(NCCL, gpu.gigabytes))
  return {
    low = math.min(low + share, median + least),
    median = median + share,
    high = math.max(high + share, median + most),
  }
end

return outside

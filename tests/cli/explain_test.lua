-- oomsim explain. The wordings are PyTorch's; the figures and logs are made up for these tests.
local t = require("tests.harness")
local MiB, GiB = t.MiB, t.GiB

local BRACKETS = "CUDA out of memory. Tried to allocate 512.00 MiB (GPU 3; 16.00 GiB total "
  .. "capacity; 14.25 GiB already allocated; 256.00 MiB free; 14.50 GiB reserved in total by "
  .. "PyTorch)"
local BRACKETS_FIGURES = {
  tried = 512 * MiB,
  gpu = 3,
  capacity = 16 * GiB,
  allocated = 14592 * MiB,
  free = 256 * MiB,
  reserved = 14848 * MiB,
}
local MAX_SPLIT_HINT = " If reserved memory is >> allocated memory try setting max_split_size_mb "
  .. "to avoid fragmentation."
local EXPANDABLE_HINT = " If reserved but unallocated memory is large try setting "
  .. "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True to avoid fragmentation."

-- A message of a 40 GiB card in the wording of 2.2 and later. Sizes are in GiB.
local function sentences(tried, free, allocated, stranded, middle)
  return (
    "CUDA out of memory. Tried to allocate %.2f GiB. GPU 1 has a total capacity of 40.00 GiB of "
    .. "which %.2f GiB is free. %sOf the allocated memory %.2f GiB is allocated by PyTorch, and "
    .. "%.2f GiB is reserved by PyTorch but unallocated.%s"
  ):format(tried, free, middle or "", allocated, stranded, EXPANDABLE_HINT)
end

local function own(size)
  return ("Including non-PyTorch memory, this process has %.2f GiB memory in use. "):format(size)
end

local function process(pid, size)
  return ("Process %d has %.2f GiB memory in use. "):format(pid, size)
end

local SENTENCES = sentences(2, 1.25, 30.5, 5.25, process(4711, 2) .. own(36.75))
local SENTENCES_FIGURES = {
  tried = 2 * GiB,
  gpu = 1,
  capacity = 40 * GiB,
  allocated = 31232 * MiB,
  free = 1280 * MiB,
  reserved = 36608 * MiB,
  this_process = 37632 * MiB,
}

local function messages(log)
  return t.json("explain", log).messages
end

local function only(log)
  local found = messages(log)
  t.equal(#found, 1, "messages in " .. log)
  return found[1]
end

local function has(message, figures, what)
  for key, wanted in pairs(figures) do
    t.equal(message[key], wanted or nil, key .. " of " .. (what or "the message"))
  end
end

local function words(message)
  return table.concat(message.explanation, " ")
end

local function cut_every(width, text, lead)
  return (text:gsub((".?"):rep(width), (lead or "") .. "%0\n"))
end

t.test("each wording gives its figures and its release", function()
  has(only(BRACKETS), BRACKETS_FIGURES)
  has(only(SENTENCES), SENTENCES_FIGURES)
  t.equal(only(SENTENCES).processes[1].pid, 4711)
  t.contains(only(BRACKETS).release, "1.4 to 1.9")
  t.equal(only(BRACKETS .. MAX_SPLIT_HINT).release, "1.10 to 2.0")
  t.equal(only((SENTENCES:gsub("capacity", "capacty"))).release, "2.1")
  t.equal(only(SENTENCES).release, "2.2 to 2.9")
  t.equal(only((SENTENCES:gsub("_CUDA_", "_"))).release, "2.9 or later")
end)

t.test("real PyTorch's messages give the card that they were recorded on", function()
  local releases = { ["default-1.7"] = "1.4", ["fraction-1.10"] = "1.10", default = "2.9" }
  for name, release in pairs(releases) do
    local found = t.json("explain tests/fixtures/allocator/" .. name .. ".jsonl.gz").messages
    t.equal(#found > 30, true, "many messages")
    for _, message in ipairs(found) do
      t.equal(message.capacity, 2 * GiB)
      t.near(message.outside, 200 * MiB, 0.08, "outside") -- sizes in GiB have two decimals
      t.equal(message.release:match("%S+"), release)
    end
  end
end)

t.test("the wordings of PyTorch 2 give their releases", function()
  local releases = {
    ["garbage-2.1"] = "2.1",
    ["garbage-2.4"] = "2.2 to 2.9",
    ["large-segment-2.16"] = "2.11 or later",
    ["large-pages-2.16"] = "2.15 or later",
  }
  for name, release in pairs(releases) do
    local found = t.json("explain tests/fixtures/allocator/" .. name .. ".jsonl.gz").messages[1]
    t.equal(found.release, release, name)
    t.equal(found.capacity, 2 * GiB, name)
  end
  local rejected = only(
    "CUDA out of memory. Allocation was preemptively rejected because it would exceed "
      .. "per_process_memory_fraction limit. Requested size: 281.00 MiB"
  )
  t.equal(rejected.tried, 281 * MiB)
  t.contains(words(rejected), "throw_on_cudamalloc_oom")
end)

t.test("cached means reserved but unallocated", function()
  local cached = BRACKETS:gsub("14.50 GiB reserved in total by PyTorch", "256.00 MiB cached")
  has(only(cached), BRACKETS_FIGURES)
end)

t.test("other back ends are read and named", function()
  has(only((BRACKETS:gsub("CUDA", "HIP"))), { backend = "HIP", tried = 512 * MiB })
  has(only((BRACKETS:gsub("CUDA", "NPU"):gsub("GPU", "NPU"))), { backend = "NPU", gpu = 3 })
  local mps = "MPS backend out of memory (MPS allocated: 8.00 GB, other allocations: 1.00 GB, "
    .. "max allowed: 9.25 GB). Tried to allocate 512.00 MB on private pool."
  has(only(mps), { backend = "MPS", allocated = 8 * GiB, tried = 512 * MiB, cause = "too_big" })
end)

t.test("the message of cudaMallocAsync is read", function()
  local message = only([[
torch.OutOfMemoryError: Allocation on device 2 would exceed allowed memory. (out of memory)
Currently allocated     : 7.00 GiB
Requested               : 1.50 GiB
Device limit            : 8.00 GiB
Free (according to CUDA): 0 bytes
PyTorch limit (set by user-supplied memory fraction)
                        : 17179869184.00 GiB]])
  has(message, { gpu = 2, allocated = 7 * GiB, tried = 1536 * MiB, capacity = 8 * GiB, free = 0 })
  has(message, { allowed = false, reserved = false, cause = "too_big" })
  t.equal(only("torch.OutOfMemoryError: Allocation on device \n").cause, "unknown")
end)

t.test("a wrap at any column changes nothing, with or without a prefix", function()
  for text, figures in pairs({ [BRACKETS] = BRACKETS_FIGURES, [SENTENCES] = SENTENCES_FIGURES }) do
    for _, lead in ipairs({ "", "[rank2]: ", "(Worker pid=7) ERROR 03-04 05:06:07 [a.py:8] " }) do
      local logs = {}
      for width = 20, 140 do
        logs[#logs + 1] = cut_every(width, text, lead)
      end
      local found = messages(table.concat(logs))
      t.equal(#found, #logs, "messages")
      for i, message in ipairs(found) do
        has(message, figures, logs[i])
      end
    end
  end
end)

t.test("colours, escapes and markup change nothing", function()
  local wrapped = BRACKETS:gsub("; ", ";\n"):gsub("14.25 GiB", "14.25\nGiB")
  local function coloured(escape)
    return (BRACKETS:gsub("%d+%.%d+", escape .. "[1;36m%0" .. escape .. "[0m"))
  end
  for _, log in ipairs({
    coloured("\27"),
    coloured("\\u001b"),
    coloured("\\x1b"),
    coloured("^["),
    coloured("\u{fffd}"),
    coloured(""),
    '{"log":"Error:\\n' .. wrapped:gsub("\n", "\\n") .. '\\n","stream":"stderr"}',
    "RuntimeError('" .. wrapped:gsub("\n", "\\\\r\\\\n") .. "')",
    '"' .. wrapped:gsub("\n", '\\n",\n    "') .. '"',
    (wrapped:gsub("\n", "\r\n")),
    (wrapped:gsub("\n", " │\n│ ")),
    (wrapped:gsub("\n", "<br/>"):gsub(" ", "&nbsp;")),
    (BRACKETS:gsub("%d+%.%d+", '<span class="n">%0</span>')),
    (BRACKETS:gsub("%d+%.%d+ %a+", "**%0**")),
    (BRACKETS:gsub(" ", "\u{a0}")),
    (BRACKETS:gsub("(%d)%.(%d)", "%1,%2")),
    (BRACKETS:gsub(" (%a)iB", "%1B")),
    BRACKETS:upper(),
    "\0\1\255 RuntimeError" .. BRACKETS,
    "\255\254" .. BRACKETS:gsub(".", "%0\0"),
  }) do
    has(only(log), BRACKETS_FIGURES, log)
  end
end)

t.test("a message cut anywhere gives right figures or none", function()
  for text, figures in pairs({ [BRACKETS] = BRACKETS_FIGURES, [SENTENCES] = SENTENCES_FIGURES }) do
    local logs = {}
    for size = #"CUDA out of memory. Tried to allocate 512.00 MiB", #text do
      logs[#logs + 1] = text:sub(1, size) .. "\n12 of 40 batches done, the disk has 77 GiB free\n"
    end
    local found = messages(table.concat(logs))
    t.equal(#found, #logs, "messages")
    for i, message in ipairs(found) do
      for key, wanted in pairs(figures) do
        t.equal(message[key] or wanted, wanted, key .. " of " .. logs[i])
      end
    end
  end
end)

t.test("a message that lacks its start is still read", function()
  has(only(BRACKETS:match("%(.*")), { tried = false, gpu = 3, reserved = 14848 * MiB })
  has(only(SENTENCES:match("of which.*")), { free = 1280 * MiB, reserved = 36608 * MiB })
end)

t.test("ranks that write over each other are told apart", function()
  local first, second = cut_every(50, BRACKETS, "@"), cut_every(50, SENTENCES, "@")
  for _, lead in ipairs({ "[rank%d]: ", "%d: ", "[1,%d]<stderr>:", "(W pid=%d) ", "node%d: " }) do
    local lines, from_first = {}, first:gmatch("[^\n]+")
    for line in second:gmatch("[^\n]+") do
      lines[#lines + 1] = (from_first() or "@"):gsub("@", lead:format(5))
      lines[#lines + 1] = line:gsub("@", lead:format(6))
    end
    local found = messages(table.concat(lines, "\n"))
    t.equal(#found, 2, lead)
    has(found[1], BRACKETS_FIGURES, lead)
    has(found[2], SENTENCES_FIGURES, lead)
  end
  local glued = messages(("ok\n[rank4]: %s[rank12]: %s\n%s"):format(BRACKETS, SENTENCES, BRACKETS))
  has(glued[1], { rank = 4, line = 2 })
  has(glued[2], { rank = 12, line = 2 })
  has(glued[3], { rank = false, line = 3 })
end)

t.test("each cause is named", function()
  for _, case in ipairs({
    { "too_big", sentences(2, 0.5, 38.5, 0.25) },
    { "too_big", sentences(0.02, 0.01, 39, 0.25) },
    { "too_big", sentences(1, 0, 52, 3) },
    { "fragmentation", sentences(2, 0.5, 33, 5.5) },
    { "other_process", sentences(2, 0.5, 20, 0.25, process(9, 18) .. own(21.5)) },
    { "other_process", sentences(2, 0.5, 20, 0.25, process(9, 18.5) .. process(8, 21)) },
    { "other_process", sentences(2, 0.5, 20, 0.25) },
    { "non_pytorch_memory", sentences(2, 0.5, 20, 0.25, own(39.5)) },
    { "memory_fraction", sentences(2, 20, 19, 0.25, "20.00 GiB allowed; ") },
    { "too_big", sentences(2, 0.5, 38.5, 0.25, "40.00 GiB allowed; ") },
    { "absurd_request", sentences(900, 38, 1, 0.25) },
    { "absurd_request", "CUDA out of memory. Tried to allocate more than 1EB memory." },
    { "unknown", sentences(1, 20, 19, 0.25) },
    { "unknown", "CUDA out of memory. Tried to allocate 20.00 MiB. GPU \0" },
    { "unknown", "RuntimeError: CUDA out of memory." },
  }) do
    t.equal(only(case[2]).cause, case[1], case[2])
  end
end)

t.test("the parts add up to the card", function()
  has(only(SENTENCES).account, {
    tensors = 31232 * MiB,
    stranded = 5376 * MiB,
    context = GiB,
    other_processes = 2 * GiB,
    unaccounted = 0,
    free = 1280 * MiB,
  })
  has(only(BRACKETS).account, { context = false, unaccounted = 1280 * MiB })
  local contained = only(sentences(2, 0.5, 20, 0.25, process(9, 18.5) .. process(8, 21)))
  has(contained.account, { context = 768 * MiB, other_processes = 18944 * MiB })
  t.contains(words(contained), "Process 8 is taken to be this one")
end)

t.test("it says what the numbers and the hint can't do", function()
  t.contains(words(only(sentences(2, 0.5, 38.5, 0.25))), "expandable_segments, won't help")
  t.contains(words(only(sentences(0.02, 0.01, 39, 0.25))), "enough for this allocation, but")
  t.contains(words(only(BRACKETS:gsub("256.00", "6.00") .. MAX_SPLIT_HINT)), "_mb, won't help")
  t.contains(words(only(sentences(2, 0.5, 20, 0.25))), "assumes a CUDA context of at most 2.50 GiB")
  t.contains(words(only(sentences(1, 0, 52, 3))), "don't add up")
  t.contains(words(only(sentences(1, 20, 19, 0.25))), "The message doesn't show the cause")
end)

t.test("it advises the variable that every release reads, and none on Windows", function()
  local fragmented = sentences(2, 0.5, 30, 9):gsub("CUDA_ALLOC", "ALLOC")
  local function advice(before)
    return t.oomsim({ "explain", t.write("job.log", before .. "\n" .. fragmented) }).out
  end
  for _, linux in ipairs({ "", [[for i in x:\n  File \"train.py\"]], [[Error:\nsee train.py]] }) do
    t.contains(advice(linux), "Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True")
  end
  for _, windows in ipairs({ [[File "C:\My Jobs\train.py"]], [[File \"d:\\new\\train.py\"]] }) do
    t.contains(advice(windows), "On Windows")
    assert(not advice(windows):find("expandable_segments"), windows)
  end
end)

t.test("errors that aren't the allocator's are told apart", function()
  for log, cause in pairs({
    ["RuntimeError: CUDA error: out of memory"] = "outside_allocator",
    ["CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling cublasCreate"] = "outside_allocator",
    ["NCCL WARN Cuda failure 2 'out of memory'"] = "outside_allocator",
    ["DefaultCPUAllocator: can't allocate memory: you tried to allocate 64 bytes"] = "host_memory",
    ["slurmstepd: error: Detected 1 oom-kill event(s)"] = "host_memory",
    ["OOM when allocating tensor with shape[8,512]"] = "other_framework",
  }) do
    has(only(log), { cause = cause, tried = false }, log)
  end
end)

t.test("messages with figures come first, and bare mentions of them go", function()
  local found = messages("# CUDA out of memory, help\nCUDA error: out of memory\n" .. BRACKETS)
  t.equal(#found, 2)
  has(found[1], { line = 3, tried = 512 * MiB })
  has(found[2], { line = 2, cause = "outside_allocator" })
end)

local function traceback(frames)
  local lines = { "Traceback (most recent call last):" }
  for path, name in frames:gmatch("(%S+):(%S+)") do
    lines[#lines + 1] = ('  File "/lib/%s.py", line %d, in %s\n    f(x)'):format(path, #lines, name)
  end
  return table.concat(lines, "\n") .. "\nRuntimeError: " .. BRACKETS
end

t.test("the phase comes from the traceback", function()
  for frames, phase in pairs({
    ["job:main torch/nn/modules/module:_call_impl net:forward"] = "forward",
    ["trainer:training_step torch/_tensor:backward"] = "backward",
    ["torch/_tensor:backward torch/utils/checkpoint:backward net:forward"] = "backward",
    ["job:main torch/optim/adamw:step"] = "optimizer",
    ["torch/optim/adam:step loop:closure net:training_step"] = "forward",
    ["job:main torch/nn/modules/module:to torch/nn/modules/module:_apply"] = "loading",
    ["trainer:train trainer:evaluate net:forward"] = "evaluation",
    ["trainer:evaluate utils:generate net:forward"] = "generation",
    ["job:main job:step"] = false,
  }) do
    has(only(traceback(frames)), { phase = phase }, frames)
  end
  local inside_pytorch = traceback("job:main net:forward torch/nn/functional:gelu")
  has(only(inside_pytorch), { place = "net.py:2 in forward" })
  has(messages(traceback("net:forward") .. "\n" .. BRACKETS)[2], { phase = false })
end)

t.test("tracebacks of notebooks, pytest and Windows are read", function()
  local notebook = "File ~/torch/optim/adam.py:141, in Adam.step(self)\n   140 loss.backward()\n"
  has(only(notebook .. BRACKETS), { phase = "optimizer" })
  has(only("net.py:7: in forward\n    f(x)\nE   " .. BRACKETS), { phase = "forward" })
  local windows = '  File "C:\\new\\runs\\net.py", line 7, in forward\r\n'
  has(only(windows .. BRACKETS), { phase = "forward", place = "net.py:7 in forward" })
end)

t.test("the text leads with the verdict, and a long log fits a screen", function()
  local ran = t.oomsim({ "explain", t.write("a.log", (SENTENCES .. "\n"):rep(500)) })
  t.equal(ran.status, 0)
  t.equal(ran.out:match("^[^,]- is reserved"), "Fragmentation: 5.25 GiB is reserved")
  t.contains(ran.out, "The log has 500 messages")
  t.equal(select(2, ran.out:gsub("\n", "")) < 45, true, "fits a screen")
end)

t.test("a shortened copy of a message doesn't take the lead", function()
  local ran = t.oomsim("explain", "CUDA out of memory. Tried to allocate 2.00 GiB\n" .. SENTENCES)
  t.equal(ran.out:match("^%a+"), "Fragmentation")
end)

t.test("bad input is refused", function()
  t.refused(t.oomsim("explain -", ""), "standard input", "no out-of-memory message")
  t.refused(t.oomsim("explain", "GPU 0: 5 GiB free; 3 GiB cached\n"), "no out-of-memory message")
  t.refused(t.oomsim("explain missing.log"), "missing.log", "can't open")
  t.refused(t.oomsim("explain a b"), "unexpected argument 'b'")
  t.refused(t.oomsim("explain --jsno"), "did you mean --json")
  t.refused(t.oomsim("explain", ("CUDA out of memory\n"):rep(100001)), "limit of 100000 messages")
end)

local WARNING = "[rank2]:[W101 09:00:00.5 CUDACachingAllocator.cpp:3934] memory allocation failed "
  .. "with OOM on device 1 while trying to allocate 1000341504 bytes (free: 421920768, total: "
  .. "25243287552).\n"

t.test("the allocator's warnings are read, and an error goes before them", function()
  local figures = { tried = 954 * MiB, free = 421920768, capacity = 25243287552, gpu = 1, rank = 2 }
  has(only(WARNING), figures)
  has(only((WARNING:gsub("allocation", "mapping"):gsub("allocate ", "map "))), figures)
  t.equal(only(WARNING).cause, "warning")
  t.contains(words(only(WARNING)), "tries again")
  local found = messages(WARNING .. WARNING .. SENTENCES)
  t.equal(#found, 3)
  has(found[1], SENTENCES_FIGURES)
  has(found[3], figures)
  assert(not t.oomsim("explain", WARNING .. SENTENCES).out:find("not an error"))
end)

t.test("a time that runs into the text of a line changes nothing", function()
  for _, time in ipairs({ "09:15:00.250", "2025-03-04T09:15:00.250Z", "09:15:00" }) do
    local log = time .. traceback("job:main torch/optim/adamw:step"):gsub("\n", "\n" .. time)
    has(only(log), { phase = "optimizer", place = "job.py:1 in main", tried = 512 * MiB }, time)
  end
end)

t.test("a failure while loading the weights gets no advice on batches", function()
  for _, above in ipairs({
    'File "transformers/modeling_utils.py", line 7, in _load_state_dict_into_meta_model\n',
    'File "torch/nn/modules/module.py", line 7, in convert\n',
    "    new_value = value.to(device)\n",
  }) do
    for _, message in ipairs({ sentences(2, 0.5, 38.5, 0.25), sentences(2, 0.5, 33, 5.5) }) do
      local found = only(above .. message)
      t.equal(found.phase, "loading", above)
      assert(not words(found):find("batch"), words(found))
    end
  end
end)

t.test("no setting is said to help when the tensors exceed the card", function()
  t.contains(words(only(sentences(0.02, 0, 52, 0.25))), "expandable_segments, won't help")
end)

t.test("a message that PyTorch 2.3 cut isn't asked for again", function()
  local start = "CUDA out of memory. Tried to allocate 314.00 MiB."
  for _, ending in ipairs({ " GPU", " GPU \n", " GPU \0\nDone." }) do
    has(only(start .. ending), { release = "2.3", tried = 314 * MiB, cause = "unknown" })
    assert(not words(only(start .. ending)):find("whole message"))
  end
  t.contains(words(only(start)), "Give the whole message")
end)

t.test("one percent of a large card is no fragmentation", function()
  local function cause(allocated, stranded)
    return only((sentences(0.25, 0.05, allocated, stranded):gsub("40.00", "140.00"))).cause
  end
  t.equal(cause(137.2, 1.3), "too_big")
  t.equal(cause(133.5, 5), "fragmentation")
end)

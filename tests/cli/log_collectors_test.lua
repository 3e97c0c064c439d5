-- An OOM's traceback as schedulers, loggers and notebooks pass it on. The wording is PyTorch's, and
-- the figures are made up.
local t = require("tests.harness")

local MESSAGE = "CUDA out of memory. Tried to allocate 1.50 GiB. GPU 1 has a total capacity of "
  .. "24.00 GiB of which 1.00 GiB is free. Of the allocated memory 18.00 GiB is allocated by "
  .. "PyTorch, and 4.00 GiB is reserved by PyTorch but unallocated."
local LINES = {
  "Traceback (most recent call last):",
  '  File "/app/train.py", line 88, in main',
  '  File "/lib/torch/_tensor.py", line 630, in backward',
  "torch.OutOfMemoryError: " .. MESSAGE,
}

-- Each line is written once for each prefix, in which %d stands for a number that changes.
local function log_with(...)
  local lines = {}
  for i, line in ipairs(LINES) do
    for _, prefix in ipairs({ ... }) do
      lines[#lines + 1] = prefix:format(i) .. line
    end
  end
  return table.concat(lines, "\n")
end

local function check(log, count)
  local messages = t.json("explain", log).messages
  t.equal(#messages, count, log)
  for _, message in ipairs(messages) do
    t.equal(message.tried, 1536 * t.MiB, log)
    t.equal(message.reserved, 22 * t.GiB, log)
    t.equal(message.phase, "backward", log)
    t.equal(message.place, "train.py:88 in main", log)
  end
  return messages[1]
end

t.test("a collector's prefix on every line hides neither the figures nor the traceback", function()
  for _, prefix in ipairs({
    "2025-03-01T12:00:0%d.123456789Z stderr F ",
    "Mar 01 12:00:0%d node1 python[4242]: ",
    "E0301 12:00:0%d.123000 4242 torch/distributed/elastic/multiprocessing/api.py:869] ",
    "[2025-03-01, 12:00:0%d UTC] {pod_manager.py:471} INFO - [base] ",
    "(EngineCore_DP0 pid=77) ERROR 03-01 12:00:0%d [core.py:708] ",
    "123.%ds\t40\t",
  }) do
    check(log_with(prefix), 1)
  end
  check(table.concat(LINES, "#012"), 1)
end)

t.test("the lines of two pods, or of two ranks on SageMaker, are told apart", function()
  check(log_with("[pod/worker-0/pytorch] ", "[pod/worker-1/pytorch] "), 2)
  local log = log_with("[1,mpirank:5,algo-2]<stderr>:", "[1,mpirank:0,algo-1]<stderr>:")
  t.equal(check(log, 2).rank, 5)
end)

t.test("both copies of the error in a notebook's file have its traceback", function()
  local traceback = table.concat(LINES, "\\n"):gsub('"', '\\"')
  check(('{\n "evalue": "%s",\n "traceback": ["%s"]\n}'):format(MESSAGE, traceback), 2)
end)

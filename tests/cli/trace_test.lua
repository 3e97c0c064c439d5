-- Reading and writing traces.
local t = require("tests.harness")

local HEADER = '{"trace":1,"torch":"2.10","capacity":104857600,"outside":0}\n'
local ALLOC = '{"op":"alloc","id":1,"size":1000,"stream":0}\n'
local SMALL_JOB = [[run train --config '{"n_layer":1}' --seq 64,128 --world 2 --eval-steps 2 ]]

local function replay(text, flags)
  return t.oomsim("replay " .. t.quote(t.write("job.jsonl", text)) .. " " .. (flags or ""))
end

for name, case in pairs({
  ["a line that is cut short"] = { HEADER .. ALLOC:sub(1, 20), "line 2", "cut short" },
  ["a free of an unknown id"] = { HEADER .. '{"op":"free","id":7}', "line 2", "unknown id 7" },
  ["a second free"] = { HEADER .. ALLOC .. ('{"op":"free","id":1}\n'):rep(2), "line 4", "id 1" },
  ["an id in use"] = { HEADER .. ALLOC .. ALLOC, "line 3", "allocated already" },
  ["a negative size"] = { HEADER .. ALLOC:gsub("1000", "-5"), "line 2", "'size'", "-5" },
  ["an overflowing size"] = { HEADER .. ALLOC:gsub("1000", "18446744073709551616"), "'size'" },
  ["a fractional size"] = { HEADER .. ALLOC:gsub("1000", "1.5"), "'size'", "1.5" },
  ["a size in quotes"] = { HEADER .. ALLOC:gsub("1000", '"1000"'), "'size'" },
  ["a missing size"] = { HEADER .. '{"op":"alloc","id":1}', "'size' is missing" },
  ["an unknown op"] = { HEADER .. '{"op":"grow"}', "line 2", "unknown op 'grow'" },
  ["a missing header"] = { ALLOC, "line 1", "header" },
  ["a later version"] = { HEADER:gsub(":1,", ":2,"), "version 2" },
  ["an unknown setting"] = { HEADER:gsub("}", ',"alloc_conf":"fast:1"}'), "line 1", "fast" },
  ["an empty file"] = { "", "empty" },
}) do
  t.test("refuses " .. name, function()
    t.refused(replay(case[1]), "job.jsonl", table.unpack(case, 2))
  end)
end

t.test("a trace of ours that is cut at any line is refused", function()
  local text = t.trace(SMALL_JOB)
  t.refused(replay(text:match("^(.*\n).-\n$")), "cut short")
end)

t.test("a trace saved on Windows reads the same", function()
  local text = HEADER .. ALLOC .. '{"op":"free","id":1}\n'
  t.equal(replay("\xEF\xBB\xBF" .. text:gsub("\n", "\r\n\r\n")).out, replay(text).out)
end)

t.test("an empty tensor takes nothing", function()
  local text = HEADER .. ALLOC:gsub("1000", "0") .. '{"op":"free","id":1}'
  t.equal(t.json("replay -", text).ranks[1].peak_reserved, 0)
end)

t.test("a written trace replays to the same result", function()
  for _, flags in ipairs({ "", "--capacity 900MiB" }) do
    local text, result = t.trace(SMALL_JOB .. flags)
    local replayed, status = t.json("replay - --check", text)
    t.equal(status, 0)
    t.equal(replayed.ranks[1].peak_reserved, result.ranks[1].peak_reserved)
    t.equal(replayed.steps, result.steps, "steps")
    for _, key in ipairs({ "step", "phase", "message" }) do
      t.equal((replayed.oom or {})[key], (result.oom or {})[key], key)
    end
  end
end)

t.test("--check names the line that disagrees", function()
  local ran = replay(HEADER .. ALLOC:gsub("}", ',"seen":{"block":512}}'), "--check")
  t.equal(ran.status, 1)
  t.contains(ran.out, "line 2: the block's size is 1024, and was recorded as 512")
end)

t.test("replay takes other settings", function()
  local text = HEADER .. ALLOC:gsub("1000", 50 * t.MiB)
  t.equal(t.json("replay -", text).oom, nil)
  t.equal(t.json("replay - --capacity 40MiB", text).oom.tried, 50 * t.MiB)
end)

t.test("a failed run leaves no trace file", function()
  t.refused(
    t.oomsim({ "run", "train", "--batch", "0", "--trace", t.path("none.jsonl") }),
    "--batch"
  )
  t.equal(t.exists(t.path("none.jsonl")), false)
end)

-- Every fixture was recorded from real PyTorch (tests/fixtures/fixtures.jobs). The limits are those
-- of tests/reference/compare.py, which needs Python.
local t = require("tests.harness")

local function lines_of(command)
  local pipe <close> = assert(io.popen(command))
  local lines = {}
  for line in pipe:lines() do
    lines[#lines + 1] = line
  end
  return lines
end

-- Each request over 1 MiB, with the bytes of such requests that are alive before it.
local function large_requests(lines)
  local found, alive, total = {}, {}, 0
  for _, line in ipairs(lines) do
    local id, size = line:match('^{"op":"alloc","id":(%d+),"size":(%d+)')
    local freed = line:match('^{"op":"free","id":(%d+)')
    if id and tonumber(size) > t.MiB then
      found[#found + 1] = ("%s with %d alive"):format(size, total)
      alive[id], total = tonumber(size), total + tonumber(size)
    elseif freed then
      total = total - (alive[freed] or 0)
    end
  end
  return found
end

local function simulate(header)
  local words = { "run", header.scenario or "train", table.unpack(header.train) }
  for _, key in ipairs({ "torch", "gpu", "capacity", "outside", "alloc_conf" }) do
    words[#words + 1] = ("--%s=%s"):format(key:gsub("_", "-"), header[key])
  end
  words[#words + 1] = "--trace=" .. t.path("simulated.jsonl")
  return t.json(words), lines_of("cat " .. t.quote(t.path("simulated.jsonl")))
end

local function is_held_exactly(header)
  local command = table.concat(header.train, " ")
  local is_old_gpt2 = header.torch == "1.10" and command:find("--model gpt2", 1, true)
  return header.torch == "2.10" or is_old_gpt2
end

local function check_job(header, recorded)
  local result, simulated = simulate(header)
  local seen, exact = t.decode(recorded[#recorded]).seen, is_held_exactly(header)
  local failed = table.concat(recorded):find('"oom":', 1, true) ~= nil
  t.equal(result.oom ~= nil or result.caught > 0, failed, "out of memory")
  t.near(result.ranks[1].peak_allocated, seen.peak_allocated, exact and 0.002 or 0.01, "allocated")
  t.near(result.ranks[1].peak_reserved, seen.peak_reserved, exact and 0.005 or 0.03, "reserved")
  local wanted, got = large_requests(recorded), large_requests(simulated)
  for i = 1, exact and math.max(#wanted, #got) or 0 do
    t.equal(got[i], wanted[i], "large request " .. i)
  end
end

local paths = lines_of("find tests/fixtures -name '*.jsonl.gz' | sort")

t.test("there are fixtures, and they stay under 3 MB", function()
  t.equal(#paths > 0, true)
  local bytes = tonumber(lines_of("find tests/fixtures -type f -exec cat {} + | wc -c")[1])
  t.equal(bytes <= 3e6, true, bytes .. " bytes")
end)

for _, path in ipairs(paths) do
  t.test(path, function()
    local replayed, status = t.json({ "replay", path, "--check" })
    t.equal(replayed.mismatches, 0, "mismatches")
    t.equal(replayed.checked > 0 and status, 0, "status")
    local recorded = lines_of("gzip -dc " .. t.quote(path))
    local header = t.decode(recorded[1])
    if header.train then
      check_job(header, recorded)
    end
  end)
end

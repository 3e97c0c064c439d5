-- `oomsim record --scenario`, on jobs that mock_job.lua plays. What is expected of a scenario is
-- what the job itself does at shapes that weren't recorded.
local mock = require("tests.record.mock_job")
local t = require("tests.harness")

local function ceil_div(a, b)
  return (a + b - 1) // b
end

local function learned(job, ...)
  local ran, path = mock.learn(job, ...)
  assert(ran.status == 0, ran.err)
  return path
end

local function notes_of(command)
  return table.concat(t.json(command).notes, " ")
end

local function one_tensor(size_of)
  return {
    forward = function(gpu, batch, seq, step)
      return { gpu:new(size_of(batch, seq, step), "model.py:7", "head") }
    end,
  }
end

local PLAIN = one_tensor(function(batch, seq)
  return 4096 * batch * seq
end)

-- stylua: ignore
local SIZES = {
  function(width) return width end,
  function(width, b) return width * b end,
  function(width, b, s) return width * b * s end,
  function(width, b, s) return width * b * (s - 1) end,
  function(width, b, s) return width * b * s * s end,
  function(width, b, s) return width * b * s * ceil_div(s, 8) end,
  function(width, b, s) return width * b * ceil_div(s, 128) end,
  function(width, b, s) return width * b * ceil_div(s, 4) * ceil_div(s, 4) end,
  function(width, b, s) return width * b * s + 3 * width * s end,
  function(width, b, s) return width * b * s + 100 * width end,
}
-- stylua: ignore
local CONDITIONS = {
  function() return true end,
  function(b) return b > 1 end,
  function(_, s) return s % 8 ~= 0 end,
  function(b, s) return b * s <= 3072 end,
  function(_, _, step) return step > 1 end,
  function(_, _, _, layer) return layer % 2 == 1 end,
  function(b, _, _, layer) return b > 1 and layer == 0 end,
}

-- A tensor is saved, or is scratch, or lives until the next line that always runs.
local function random_line(position)
  local condition = position % 3 == 1 and 1 or math.random(#CONDITIONS)
  return {
    width = math.random(6) << math.random(2, 9),
    size = SIZES[math.random(condition == 1 and #SIZES or 5)],
    holds = CONDITIONS[condition],
    always_runs = condition == 1,
    life = ({ "saved", "scratch", "passing" })[math.random(3)],
  }
end

local function random_job()
  local lines, layers = {}, math.random(4, 6)
  for i = 1, 10 do
    lines[i] = random_line(i)
  end
  local function forward(gpu, batch, seq, step)
    local tensors = { saved = {}, scratch = {}, passing = {} }
    for layer = 0, layers - 1 do
      for i, line in ipairs(lines) do
        if line.holds(batch, seq, step, layer) then
          local id = gpu:new(line.size(line.width, batch, seq), "model.py:" .. i, "h." .. layer)
          gpu:free(line.life == "scratch" and id or nil)
          if line.always_runs then
            gpu:free(table.unpack(tensors.passing))
            tensors.passing = {}
          end
          table.insert(tensors[line.life], id)
        end
      end
    end
    gpu:free(gpu:new(512, "model.py:99"), table.unpack(tensors.passing))
    gpu:free(table.unpack(tensors.saved))
  end
  return { forward = forward }
end

t.test("random jobs are learned exactly, at shapes that weren't recorded", function()
  for seed = 1, 8 do
    math.randomseed(seed)
    local job = random_job()
    local path = learned(job)
    mock.expect_same(path, job, math.random(2, 9), { math.random(2, 999), 1024, 2001 }, 5)
    mock.expect_same(path, job, 1, { math.random(2, 3000) }, 3)
  end
end)

local CHUNKED = {
  forward = function(gpu, batch, seq)
    local saved = {}
    for layer = 0, 2 do
      local module, state = "layers." .. layer .. ".scan", nil
      for _ = 1, ceil_div(seq, 64) do
        local new_state = gpu:new(8192 * batch, "scan.py:5", module)
        gpu:free(state)
        saved[#saved + 1], state = gpu:new(2048 * batch, "scan.py:6", module), new_state
      end
      gpu:free(gpu:new(1024 * batch * seq, "scan.py:9", module), state)
    end
    return saved
  end,
}

t.test("layers and chunks become loops", function()
  local path = learned(CHUNKED)
  t.contains(t.read(path), "for layer in layers(0, 2) do")
  t.contains(t.read(path), "local turns = ceil_div(seq, 64) - 1")
  mock.expect_same(path, CHUNKED, 4, { 3000, 129, 700 }, 4)
  t.same_on_any_threads("sweep " .. path .. " --vary batch=1,2 --vary seq=100,900")
end)

local CARRYING = {
  batches = function()
    return 5
  end,
  forward = function(gpu, batch, seq, step)
    local logits = gpu:new(2048 * batch * seq, "train.py:20")
    gpu:free(gpu.logits)
    gpu.logits, gpu.state = logits, gpu.state or step == 2 and gpu:new(1 << 24, "train.py:21")
    gpu:new(1024 * batch, "train.py:22")
    local copy = gpu:new(512 * seq, "train.py:23", "", "temporaries", 1)
    gpu:write('{"op":"record_stream","id":%d,"stream":2}', copy)
    gpu:free(copy)
    gpu:write('{"op":"sync","stream":2}')
    gpu:write('{"op":"empty_cache"}')
  end,
}

t.test("what outlives a batch, comes late, leaks or uses streams is learned too", function()
  local path = learned(CARRYING)
  mock.expect_same(path, CARRYING, 6, { 50, 900, 333 }, 9)
  local leak = t.json("run " .. path .. " --batch 64 --seq 8 --steps 100000 --capacity 1GiB").oom
  t.equal(leak.cause, "growth")
  t.equal(leak.growth.sources[1].source, "train.py:22")
  local run = "run " .. path .. " --lengths uniform:9,900 --steps 30 --json"
  t.equal(t.oomsim(run).out, t.oomsim(run .. " --long-way").out)
end)

t.test("the shapes of a data loader do without placeholders", function()
  local lengths = {}
  for i = 1, 20 do
    lengths[i] = 130 + i * 7919 % 1000
  end
  local ran, path = mock.learn_from_loader(CHUNKED, 8, lengths, 20)
  assert(ran.status == 0, ran.err)
  t.contains(t.read(path):match("Checked at [^\n]*"), "8 x " .. math.max(table.unpack(lengths)))
  mock.expect_same(path, CHUNKED, 8, { 2000, 200 }, 4)
  t.contains(t.oomsim("check " .. path).out, "2 passed")
  t.refused(t.oomsim("run " .. path .. " --batch 4"), "recorded only at batch 8", "{batch}")
end)

t.test("a size that changes with the length isn't put down to the step that had it", function()
  local job = {
    forward = function(gpu, batch, seq)
      local short = gpu:new(4096 * batch * math.min(seq, 256), "model.py:2")
      return {
        short,
        gpu:new(4096 * batch * seq, "model.py:3"),
        gpu:new(batch * seq // 10, "model.py:4"),
      }
    end,
  }
  local _, path = mock.learn_from_loader(job, 6, { 200, 919, 438, 1157, 676, 1395, 314, 533 }, 8)
  mock.expect_same(path, job, 6, { 2501, 101 }, 3)
  t.contains(notes_of("run " .. path), "The first batch was also the smallest")
end)

t.test("the tensors of one operator are told apart, even if some are optional", function()
  local job = {
    forward = function(gpu, batch, seq)
      local saved = { gpu:new(1024 * batch * seq, "conv.py:1"), gpu:new(1024 * 1664, "conv.py:1") }
      saved[3] = gpu:new(512 * batch * seq, "attention.py:1")
      saved[4] = batch == 1 and gpu:new(2048 * seq, "attention.py:1") or nil
      saved[#saved + 1] = gpu:new(16, "attention.py:1")
      gpu:free(gpu:new(512, "loss.py:1"), table.unpack(saved))
    end,
  }
  local path = learned(job) -- at 1 x 1664, the convolution's two sizes are equal
  mock.expect_same(path, job, 4, { 3328, 77 }, 3)
  mock.expect_same(path, job, 1, { 3328, 77 }, 3)
  assert(not t.read(path):find("\n *if [^\n]*conv%.py"))
end)

t.test("a placeholder for the batch goes with a data loader's lengths", function()
  local ran, path = mock.learn_with_batches(CHUNKED, { 300, 777, 512, 190, 1001, 640, 431, 250 })
  assert(ran.status == 0, ran.err)
  t.contains(t.oomsim("check " .. path).out, "4 passed")
  mock.expect_same(path, CHUNKED, 20, { 1500, 200 }, 4)
end)

t.test("any placeholder is a dimension, such as the side that a convolution trims", function()
  local function size_of(batch, side)
    local extent = (side - 11) // 4 + 1
    return 256 * batch * extent * extent
  end
  local ran, path = mock.learn_with_side(one_tensor(size_of))
  assert(ran.status == 0, ran.err)
  local trace = t.trace("run " .. path .. " --batch 9 --side 227 --steps 1")
  t.contains(trace, ('"size":%d,'):format(size_of(9, 227)))
end)

t.test("the shorter shapes of a network with 512 positions are found in the folder", function()
  local shapes = { { 7, 131 }, { 11, 328 }, { 6, 502 }, { 1, 421 }, { 13, 448 }, { 17, 284 } }
  table.move({ { 1, 384 }, { 3, 301 }, { 48, 512 } }, 1, 3, #shapes + 1, shapes)
  t.contains(t.read(learned(PLAIN, "", shapes)), "Checked at 3 x 301, 48 x 512")
end)

t.test("the file says what was recorded, and its checks notice an edit", function()
  local path = learned(PLAIN)
  local checked = t.oomsim("check --facts " .. path).out
  t.contains(checked, "4 passed")
  t.contains(checked, "PyTorch 2.10, peft 0.17.1")
  t.contains(checked, "3 x 601, 12 x 2048")
  local edited = t.write("edited.lua", (t.read(path):gsub("4096 %* batch", "4200 * batch")))
  t.equal(t.oomsim("check " .. edited).status, 1)
end)

t.test("fit, advise and the samplers work on a learned scenario", function()
  local job = learned(PLAIN) .. " --capacity 1GiB --outside 0"
  -- 64 MiB of parameters and a small segment leave room for 239 times 4 MiB.
  t.contains(t.oomsim("fit " .. job .. " --seq 1024 --vary batch").out, "batch that fits is 239")
  t.contains(t.oomsim("advise " .. job .. " --seq 1024 --batch 300").out, "Batch 150")
  local lengths = " --lengths " .. t.write("lengths.txt", "10\n9000\n20\n30\n") .. " --batch 2"
  local failing = "run " .. job .. lengths .. " --capacity 100MiB --sampler "
  t.equal(t.json(failing .. "sequential").oom.batch, "2 x 9000")
  t.equal(t.json(failing .. "group-by-length --max-length 100").oom, t.json("run " .. job).oom)
end)

t.test("a run says where it leaves what was recorded", function()
  local run = "run " .. learned(PLAIN)
  assert(not notes_of(run .. " --batch 20 --seq 4000"):find("may be off"))
  t.contains(notes_of(run .. " --seq 512,5000"), "A seq of 5000 is far outside")
  t.contains(notes_of(run .. " --batch 26 --seq 4096"), "26 x 4096 is over 4 times as large")
  local fit = "fit " .. t.path("job.lua") .. " --seq 1024 --vary batch"
  t.contains(notes_of(fit), "is far outside")
  local budget = t.write("budget.lua", 'return { extends = "job" }')
  t.contains(notes_of("run " .. budget), "every step from step 3 on")
  t.contains(notes_of(run .. " --gpu t4"), "same kernels on the t4 as on the recorded a100-80")
  t.contains(notes_of(run .. " --torch 2.5"), "those recorded from PyTorch 2.10")
end)

t.test("--vary limits the shapes, and the user's own is checked and is the default", function()
  local shapes = { { 3, 256 } }
  for i = 0, 7 do
    shapes[#shapes + 1] = { 2 << i % 2, 64 << i // 2 }
  end
  local path = learned(PLAIN, "--vary batch=2,4 --vary seq=64..512:x2 --batch 3 --seq 256", shapes)
  t.contains(t.read(path), "Checked at 3 x 256, 4 x 512")
  t.equal(t.json("run " .. path).options.seq, "256")
  t.contains(notes_of("run " .. path .. " --seq 100"), "isn't a multiple of 64")
end)

t.test("a check that fails is learned from, and a further shape checks that", function()
  local job = {
    forward = function(gpu, batch, seq)
      local large = batch * seq > 16384 and gpu:new(4096 * batch * seq, "model.py:3") or nil
      return { gpu:new(4096 * batch * seq, "model.py:4"), large }
    end,
  }
  local path = learned(job)
  t.contains(t.read(path), "Checked at 10 x 1900")
  mock.expect_same(path, job, 20, { 1500, 100 }, 4)
end)

t.test("a size without a formula gets a bound, and the result says how loose it is", function()
  local function size_of(batch, seq)
    return 4096 * batch * seq + batch * seq * seq % 997 * 8
  end
  local path = learned(one_tensor(size_of))
  t.contains(t.read(path), "-- an upper bound, at most")
  t.contains(notes_of("run " .. path), "too large, at model.py:7 (op in head)")
  for i = 1, 7 do
    local batch, seq = table.unpack(mock.SHAPES[i])
    local trace = t.trace(("run %s --batch %d --seq %d --steps 1"):format(path, batch, seq))
    local excess = tonumber(trace:match('"size":(%d+)[^\n]*"head"')) - size_of(batch, seq)
    assert(excess >= 0 and excess <= tonumber(t.read(path):match("at most (%d+) bytes")), excess)
  end
end)

t.test("a scenario that is a little off says so, and its check is a known miss", function()
  local path = learned(one_tensor(function(batch, seq)
    return 4096 * batch * seq + (batch >= 10 and seq > 1800 and (14 - batch) << 20 or 0)
  end))
  t.contains(notes_of("run " .. path), "They differ most at model.py:7")
  local checked = t.json("check " .. path)
  assert(checked.missed > 0 and checked.failed == 0)
end)

t.test("tensors that differ at a check are named, even if the peaks agree", function()
  local job = {
    forward = function(gpu, batch, seq)
      gpu:free(gpu:new(8192 * batch * seq, "model.py:3"))
      gpu:free(gpu:new(math.min(batch * seq, 9000) * 4096, "model.py:4"))
    end,
  }
  local notes = notes_of("run " .. learned(job))
  t.contains(notes, "With batch=12,seq=2048, 14% of the bytes")
  t.contains(notes, "above all at model.py:4")
end)

local function expect_refusal(job, ...)
  t.write("job.lua", "mine")
  local ran, path = mock.learn(job)
  t.refused(ran, "can't be learned", ...)
  t.equal(t.read(path), "mine")
end

t.test("what can't be learned is refused with its line, and the file stays as it was", function()
  expect_refusal(
    one_tensor(function(batch, seq)
      return (batch * seq * 7919 % 1000 + 1) << 20
    end),
    "model.py:7",
    "no formula"
  )
  math.randomseed(1)
  local function by_chance(gpu)
    return { math.random(2) == 1 and gpu:new(1 << 25, "drop.py:3") or nil }
  end
  expect_refusal({ forward = by_chance }, "drop.py:3", "a random number")
  local function by_batch(batch)
    return 26 // batch
  end
  expect_refusal({ forward = PLAIN.forward, batches = by_batch }, "batches of training")
end)

t.test("a script's names stay text", function()
  local name = '"), error("injected") --\n]] \\ \r\1 %s é'
  local job = {
    forward = function(gpu, batch, seq)
      return { gpu:new(1 + 4096 * batch * seq, name, name) }
    end,
  }
  local path = learned(job)
  assert(not t.read(path):find("[^\n -~]"))
  local request =
    t.json("run " .. path .. " --batch 26 --seq 4096 --capacity 200MiB --outside 0").oom.request
  t.equal(request.source, name)
  t.equal(request.module, name)
end)

t.test("mistakes in the options are found before anything is recorded", function()
  local record = "record --scenario " .. t.path("job.lua")
  t.refused(t.oomsim("record --scenario job.py -- false"), "must end in .lua")
  t.refused(t.oomsim("record --scenario /missing/job.lua -- false"), "can't write it")
  t.refused(t.oomsim("record --vary batch -- false"), "goes with --scenario")
  t.refused(t.oomsim(record .. " --html a.html -- false"), "--html", "oomsim run")
  t.refused(t.oomsim(record .. " --steps all -- false"), "from 3 on")
  t.refused(t.oomsim(record .. " --vary side -- false {batch}"), "has no {side}")
  t.refused(t.oomsim(record .. " --vary batch=2 -- false {batch}"), "too few shapes")
  t.refused(t.oomsim(record .. " --vary batch=a,b -- false {batch}"), "whole numbers")
  t.refused(t.oomsim(record .. " -- false {end}"), "{end} can't be a placeholder")
  t.refused(t.oomsim(record .. " -- false {a} {b} {c} {d}"), "at most 3")
  t.refused(t.oomsim(record .. " --gpu h1000 -- false {batch}"), "h100")
  assert(not t.exists(t.path("job.lua")))
end)

-- What is inferred from a snapshot's annotations and frames, and the forms that it is saved in.
local maker = require("tests.cli.snapshot_maker")
local t = require("tests.harness")

local MiB, LOW = t.MiB, 1 << 46
local PACKAGES = "/env/site-packages/"
local FORWARD = { maker.frame(PACKAGES .. "torch/nn/modules/module.py", 7, "_call_impl") }

local function replay(snapshot, ...)
  return t.json({ "replay", "-", ... }, maker.pickle(snapshot))
end

t.test("an empty snapshot is refused", function()
  for _, snapshot in ipairs({ {}, { segments = {}, device_traces = { {} } } }) do
    t.refused(t.oomsim("replay -", maker.pickle(snapshot)), "the snapshot is empty")
  end
end)

-- In a step, "f" is a forward pass, "u" an update's request, and brackets are Optimizer.step.
local function steps_counted(step)
  local trace, annotations, time = {}, {}, 0
  for letter in step:rep(3):gmatch(".") do
    time = time + 1
    if letter == "(" or letter == ")" then
      local stage = letter == "(" and "START" or "END"
      table.insert(annotations, { name = "Optimizer.step#SGD.step", stage = stage, time_us = time })
    else
      for _, action in ipairs({ "alloc", "free_requested", "free_completed" }) do
        table.insert(trace, maker.entry(action, LOW, 2 * MiB, letter == "f" and FORWARD or {}))
        trace[#trace].time_us = time
      end
    end
  end
  return replay({
    segments = { maker.segment(LOW, { maker.free(20 * MiB) }) },
    device_traces = { trace },
    external_annotations = annotations,
  }).steps
end

t.test("an optimizer that is called several times in a step ends it once", function()
  for _, step in ipairs({ "f(u)", "f(u(u)u)", "u(u(u)u)", "f(u)u(u)", "(f(u)f)", "u(u)" }) do
    t.equal(steps_counted(step), 3, step)
  end
end)

t.test("weights that a library loads or builds on the GPU are parameters", function()
  for path, name in pairs({
    ["transformers/modeling_utils.py"] = "from_pretrained",
    ["transformers/core_model_loading.py"] = "_materialize_copy",
    ["accelerate/utils/modeling.py"] = "set_module_tensor_to_device",
    ["torch/nn/modules/linear.py"] = "__init__",
  }) do
    local block = maker.used(20 * MiB, { maker.frame(PACKAGES .. path, 7, name) })
    local answer = replay({ segments = { maker.segment(LOW, { block }) } })
    t.equal(answer.ranks[1].peak.categories.parameters, 20 * MiB, path)
  end
end)

t.test("a snapshot that was saved as JSON is read", function()
  local json = [[{"segments": [{"address": 70368744177664, "total_size": 20971520, "stream": 0,
    "segment_pool_id": [0, 0], "is_expandable": false, "frames": null,
    "blocks": [{"size": 3145728, "requested_size": 3145728, "state": "active_allocated",
      "frames": [{"filename": "a.py", "line": 7, "name": "f"}]},
      {"size": 17825792, "state": "inactive"}]}]}]]
  for _, text in ipairs({ json, json:gsub("\n", ""), json:match("%[.*%]") }) do
    local rank = t.json({ "replay", t.write("snapshot.json", text) }).ranks[1]
    t.equal(rank.peak.largest[1].module, "a.py:7 (f)")
    t.equal(rank.stranded.bytes, 17 * MiB)
  end
  t.refused(t.oomsim("replay -", json:sub(1, -3)), "line 5", "not valid JSON")
end)

-- The block of 2 MiB is freed in the trace, so the snapshot gives only its request. PyTorch passes
-- over the hole behind it, which shows that the block was larger.
t.test("--check says how many sizes it inferred", function()
  local second, size = LOW + t.GiB, 18 * MiB
  local snapshot = {
    segments = {
      maker.segment(LOW, { maker.free(20 * MiB) }),
      maker.segment(second, { maker.used(size), maker.free(2 * MiB) }),
    },
    device_traces = {
      {
        maker.entry("alloc", second, size),
        maker.entry("free_requested", LOW, 2 * MiB),
        maker.entry("free_completed", LOW, 2 * MiB),
      },
    },
  }
  t.equal(replay(snapshot, "--check").inferred_sizes, 1)
  t.contains(t.oomsim("replay - --check", maker.pickle(snapshot)).out, "At 1 of them, a size")
  t.equal(t.json("replay --check tests/fixtures/snapshots/oom.pickle.gz").inferred_sizes, 0)
end)

t.test("the headline has the peaks of all ranks, and --show-rank chooses the table", function()
  local snapshot = maker.pickle({
    segments = {
      maker.segment(LOW, { maker.used(4 * MiB), maker.free(36 * MiB) }, 0),
      maker.segment(LOW, { maker.used(20 * MiB) }, 1),
    },
  })
  local usual, chosen = t.oomsim("replay -", snapshot), t.oomsim("replay - --show-rank 1", snapshot)
  t.contains(usual.out, "peaks at 20.00 MiB allocated and 40.00 MiB reserved")
  t.equal(usual.out:match("\n  allocated +(%S+)"), "4.00")
  t.equal(chosen.out:match("\n  allocated +(%S+)"), "20.00")
end)

t.test("an assumed capacity is named right under the verdict, and a given one isn't", function()
  local snapshot = maker.pickle({ segments = { maker.segment(LOW, { maker.used(20 * MiB) }) } })
  local function opening(flags)
    return t.oomsim("replay -" .. flags, snapshot).out:match("^.-\n\n"):gsub("\n", " ")
  end
  t.contains(opening(""), "This result assumes 1.00 GiB")
  t.equal(opening(" --gpu t4"):find("assumes"), nil)
end)

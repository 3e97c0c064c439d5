-- What people give that a job has no use for: another kind of file, more than the launch command,
-- or a second model.
local t = require("tests.harness")

local TRAINER = [[run trainer --config '{"n_layer":1,"n_embd":64,"n_head":2}' --seq 8 --steps 1 ]]

t.test("a script, a log or a table in a scenario's place gets the command that reads it", function()
  for name, case in pairs({
    ["train.py"] = { "import torch\n", "oomsim record -- python" },
    ["job.sbatch"] = { "#!/bin/bash\n#SBATCH -N 1\nsrun python train.py\n", "oomsim run trainer" },
    ["slurm-7.out"] = { "[rank0]: CUDA out of memory.\n", "oomsim explain" },
    ["tokens.csv"] = { "id,length\n1,120\n", "--lengths" },
  }) do
    t.refused(t.oomsim({ "run", t.write(name, case[1]) }), name, case[2])
  end
  t.equal(t.oomsim({ "run", t.write("lua.log", "return { run = function() end }") }).status, 0)
end)

t.test("torchrun's range of nodes isn't read as one number", function()
  local command = TRAINER .. "torchrun --nnodes=1:4 --nproc_per_node=2 train.py"
  t.refused(t.oomsim(command), "--nnodes 1:4", "--world")
  t.equal(#t.json(command .. " --world 4").ranks, 4)
end)

t.test("what stands around a launch command is passed over, or refused with the fix", function()
  t.equal(#t.json(TRAINER .. "poetry run torchrun --nproc_per_node 2 train.py").ranks, 2)
  t.refused(t.oomsim(TRAINER .. "srun -N 2 torchrun train.py"), "'srun'", "--world")
  t.refused(t.oomsim(TRAINER .. "'torchrun train.py --bf16'"), "without quotes")
end)

t.test("--model and --config are named when a scenario has a network of its own", function()
  local function names(job, flag)
    local notes = table.concat(t.json("run " .. job .. " --steps 1").notes)
    return notes:find(flag .. " isn't used", 1, true) ~= nil
  end
  t.equal(names("examples/tagger --model llama-3-8b", "--model"), true)
  t.equal(names([[examples/tagger --config '{"n_layer":1}']], "--config"), true)
  t.equal(names("examples/tagger", ""), false)
  t.equal(names("reports/t5-first-step --model t5-small", ""), false, "it wraps that model")
end)

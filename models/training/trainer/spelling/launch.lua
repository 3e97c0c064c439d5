-- Reads a command line, which may hold a whole launch command: variables, a launcher with its own
-- flags, and then a script or a tool with the job's.
local fail = require("fail")
local flags = require("training.trainer.spelling.flags")
local words = require("words")

---@class Launch
---@field flags Token[] the job's, and oomsim's own
---@field launcher_flags Token[]
---@field variables table<string, string>
---@field tokens Token[] all of them, in order
---@field launcher? string
---@field program? string the script or the tool
---@field framework? string the tool's
---@field action? string the tool's subcommand, such as "sft"
---@field job_file? string

local launch = {}

local LAUNCHERS = {
  ["torchrun"] = "torchrun",
  ["torch.distributed.run"] = "torchrun",
  ["torch.distributed.launch"] = "torchrun",
  ["accelerate"] = "accelerate",
  ["accelerate.commands.launch"] = "accelerate",
  ["deepspeed"] = "deepspeed",
}
local TOOLS = {
  ["trl"] = { "trl" },
  ["trl.scripts.sft"] = { "trl", "sft" },
  ["trl.scripts.dpo"] = { "trl", "dpo" },
  ["llamafactory-cli"] = { "llamafactory" },
  ["llamafactory.cli"] = { "llamafactory" },
  ["lmf"] = { "llamafactory" },
  ["axolotl"] = { "axolotl" },
  ["axolotl.cli.train"] = { "axolotl", "train" },
}
local FILLERS = words.set("env nohup time uv poetry pdm pixi run launch -u -m")
-- These may start any number of processes, which the command line doesn't show.
local OUTER_COMMANDS = words.set("srun sbatch mpirun mpiexec bash sh docker apptainer singularity")
local LAUNCHER_SWITCHES = words.set([[standalone module no_python run_path use_env multi_gpu cpu
  use_deepspeed use_fsdp use_megatron_lm use_parallelism_config quiet debug same_network
  enable_cpu_affinity no_local_rank no_ssh no_ssh_check force_multi save_pid bind_cores_to_rank]])

local function base_name(word)
  return word:match("[^/]*$")
end

local function is_python(word)
  return base_name(word):match("^python[%d.]*$") ~= nil
end

local function is_variable(word)
  return word:match("^%u[%u%d_]*=") ~= nil
end

local function starts_command(word)
  local name = base_name(word)
  return is_python(word) or LAUNCHERS[word] or TOOLS[word] or name:match("%.py$") ~= nil
end

local function start_program(read, word)
  local tool = TOOLS[base_name(word)] or word:match("trl/scripts/%a+%.py$") and TOOLS.trl
  read.program = word
  if tool then
    read.framework, read.action = tool[1], tool[2] or word:match("(%a+)%.py$")
  end
end

-- Before the script or the tool. Returns whether the word belongs there.
local function read_opening_word(read, word, previous)
  local name = base_name(word)
  if is_variable(word) then
    read.variables[word:match("^[^=]+")] = word:match("=(.*)")
  elseif LAUNCHERS[name] then
    read.launcher = LAUNCHERS[name]
  elseif TOOLS[name] or name:match("%.py$") or previous == "-m" then
    start_program(read, word)
  else
    return FILLERS[word] or is_python(word)
  end
  return true
end

local function hint_for(word)
  if OUTER_COMMANDS[word] then
    return "; start the command at its torchrun, accelerate, deepspeed or python, and give the "
      .. "number of GPUs as --world N"
  elseif word:find(" ") and starts_command(word:match("^%S*")) then
    return "; give the command without quotes around it"
  end
  return ""
end

local function read_word(read, token, previous)
  local word = token.words[1]
  local key, text = word:match("^([%l_][%w_]*)=(.*)$")
  if not read.program and read_opening_word(read, word, previous) then
    return
  elseif read.framework and not read.action and word:match("^[%w-]+$") then
    read.action = word
  elseif key then -- as LLaMA-Factory takes its overrides
    token.key, token.texts = key, { text:match('^"(.*)"$') or text:match("^'(.*)'$") or text }
    read.flags[#read.flags + 1] = token
  elseif not read.job_file and (word:match("%.ya?ml$") or word:match("%.json$")) then
    read.job_file = word
  else
    fail("unexpected argument '%s'%s", word, hint_for(word))
  end
end

---@param arguments string[]
---@param arity_of fun(key: string): Arity for the job's flags
---@return Launch
function launch.read(arguments, arity_of)
  local read = { flags = {}, launcher_flags = {}, variables = {}, tokens = {} }
  local function launcher_arity(key)
    return LAUNCHER_SWITCHES[key] and "none" or "one"
  end
  local position = 1
  while arguments[position] do
    local is_launchers = read.launcher and not read.program
    local arity = is_launchers and launcher_arity or arity_of
    local token = flags.read(arguments, position, arity, starts_command)
    token.position = position
    if token.key then
      table.insert(is_launchers and read.launcher_flags or read.flags, token)
    else
      read_word(read, token, arguments[position - 1])
    end
    read.tokens[#read.tokens + 1], position = token, position + #token.words
  end
  if read.launcher and not read.program then
    fail(
      "%s needs the script that it starts, such as train.py, before the job's flags",
      read.launcher
    )
  end
  return read
end

return launch

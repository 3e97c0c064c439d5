-- What a message calls an option of a `trainer` job: the user's own flag, or the key of their file.
local translate = require("training.trainer.translate")
local words = require("words")

-- Options of `train` that a method or `translate` works out from one argument.
local DERIVED = {
  attention = "attn_implementation",
  generate = "predict_with_generate",
  lora = "use_peft",
  lora_save = "lora_modules_to_save",
  lora_targets = "lora_target_modules",
  quant_skip = "llm_int8_skip_modules",
}

local function as_typed(setting)
  local word = setting.token and setting.token.words[1]:match("[^=]*") or setting.key
  return word:find("^%-") and word or ("'%s'"):format(word)
end

-- Any other option stays a flag: a file may have it for oomsim, but the tool might not take it.
local function key_of_tool(job, name)
  for _, key in ipairs(job.dialect.command and words.sorted_keys(job.dialect.rules) or {}) do
    if job.dialect.rules[key] == name then
      return key
    end
  end
end

---@param job SpeltJob
---@return fun(name: string): string? renamer for `option_names`
return function(job)
  return function(own_name)
    local name = translate.OTHER_NAMES[own_name] or DERIVED[own_name] or own_name
    local assignment = job.assignments[name]
    if assignment then
      return as_typed(assignment.setting)
    end
    local key = key_of_tool(job, name)
    if key then
      return job.file and ("'%s'"):format(key) or "--" .. key
    end
    return name ~= own_name and "--" .. name or nil
  end
end

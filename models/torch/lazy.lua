-- The parts of the library that few jobs need. Each file is loaded when one of its names is used.
--
-- A new op goes into ops/, with its name here. It makes its node, saves its inputs, allocates, uses
-- its inputs and attaches the node, in that order, as ops/gather.lua shows. Give it a case in both
-- files of a pair in tests/twins/, and run `tests/reference/record-fixtures twins/`.
local fail = require("fail")
local tensor = require("torch.tensor")
local words = require("words")

local lazy = {}

-- Each of these files sets its methods on the class.
local METHODS = {
  ["torch.ops.arrange"] = [[flatten unflatten view_as reshape_as expand_as type_as new_empty
    new_zeros new_ones narrow unbind tril triu roll flip tile index_select]],
  ["torch.ops.einsum"] = "outer",
  ["torch.ops.extremes"] = "maximum minimum max min amax amin argmax argmin topk",
  ["torch.ops.gather"] = "gather",
  ["torch.ops.indexing"] = "index index_put_",
  ["torch.ops.scatter"] = [[index_add index_add_ index_copy index_copy_ scatter scatter_ scatter_add
    scatter_add_]],
  ["torch.ops.sort"] = "sort argsort histc nonzero",
  ["torch.ops.statistics"] = "norm var std logsumexp",
}

for file, names in pairs(METHODS) do
  for name in names:gmatch("%S+") do
    tensor.class[name] = tensor.class[name]
      or function(...)
        require(file)
        return tensor.class[name](...)
      end
  end
end

--- Ends with an error about a name that the library lacks.
---@param known string[]
function lazy.refuse(prefix, name, known)
  local nearest = require("host").nearest(tostring(name), known)
  local hint = nearest and ("did you mean '%s'?"):format(nearest)
  fail("%s.%s isn't modelled; %s", prefix, name, hint or "docs/torch-api.md lists what is")
end

--- Completes a library with the members of other files.
---@param library table
---@param prefix string the library's name
---@param files table<string, string> the names that each file returns
---@return table library
function lazy.complete(library, prefix, files)
  local function find(_, name)
    local known = words.sorted_keys(library)
    for _, file in ipairs(words.sorted_keys(files)) do
      for member in files[file]:gmatch("%S+") do
        if member == name then
          library[name] = require(file)[name]
          return library[name]
        end
        known[#known + 1] = member
      end
    end
    lazy.refuse(prefix, name, known)
  end
  return setmetatable(library, { __index = find })
end

return lazy

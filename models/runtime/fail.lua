local option_names = require("sim.option_names")

--- Raises an error for the user. The host adds the scenario's file and line.
---@param format string
---@param ... any
return function(format, ...)
  error(option_names.respell(format:format(...)), 0)
end

/* Plain data between Lua and JSON. */
#ifndef SCRIPT_VALUES_H
#define SCRIPT_VALUES_H

#include <lua.h>

#include "base/json.h"

/* Pushes a JSON value. A null becomes nil in an object and false in an array. */
void values_push(lua_State *lua, const cJSON *item);

/* The value at a stack index as JSON, with sorted keys. A table without string keys is an array.
 * What JSON can't hold (a function, or tables nested without end) becomes null. */
cJSON *values_to_json(lua_State *lua, int index);

#endif

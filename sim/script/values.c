#include "script/values.h"

#include <lauxlib.h>
#include <string.h>

#include "base/memory.h"

/* Tables that hold themselves would otherwise be copied for ever. */
enum { DEEPEST = 32, MOST_VALUES = 1 << 20 };

static void push_container(lua_State *lua, const cJSON *item) {
  lua_newtable(lua);
  lua_Integer position = 0;
  for (const cJSON *child = item->child; child; child = child->next) {
    if (cJSON_IsArray(item) && cJSON_IsNull(child))
      lua_pushboolean(lua, false);
    else
      values_push(lua, child);
    if (cJSON_IsArray(item))
      lua_rawseti(lua, -2, ++position);
    else
      lua_setfield(lua, -2, child->string);
  }
}

void values_push(lua_State *lua, const cJSON *item) {
  int64_t whole;
  luaL_checkstack(lua, 3, "JSON is nested too deeply");
  if (cJSON_IsObject(item) || cJSON_IsArray(item))
    push_container(lua, item);
  else if (cJSON_IsString(item))
    lua_pushstring(lua, item->valuestring);
  else if (json_integer(item, &whole))
    lua_pushinteger(lua, whole);
  else if (cJSON_IsNumber(item))
    lua_pushnumber(lua, item->valuedouble);
  else if (cJSON_IsBool(item))
    lua_pushboolean(lua, cJSON_IsTrue(item));
  else
    lua_pushnil(lua);
}

static cJSON *convert(lua_State *lua, int index, int depth, size_t *budget);

static int by_key(const void *a, const void *b) {
  return strcmp((*(cJSON *const *)a)->string, (*(cJSON *const *)b)->string);
}

/* NULL when the table has no string keys. */
static cJSON *convert_object(lua_State *lua, int index, int depth, size_t *budget) {
  cJSON *object = cJSON_CreateObject();
  for (lua_pushnil(lua); lua_next(lua, index); lua_pop(lua, 1))
    if (lua_type(lua, -2) == LUA_TSTRING && *budget)
      cJSON_AddItemToObject(object, lua_tostring(lua, -2), convert(lua, -1, depth, budget));
  ARRAY(cJSON *) members = {0};
  while (object->child) ARRAY_PUSH(members, cJSON_DetachItemViaPointer(object, object->child));
  ARRAY_SORT(members, by_key);
  for (size_t i = 0; i < members.count; i++) cJSON_AddItemToArray(object, members.items[i]);
  free(members.items);
  if (object->child) return object;
  cJSON_Delete(object);
  return NULL;
}

static cJSON *convert_array(lua_State *lua, int index, int depth, size_t *budget) {
  cJSON *array = cJSON_CreateArray();
  lua_Integer count = (lua_Integer)lua_rawlen(lua, index);
  for (lua_Integer i = 1; i <= count && *budget; i++) {
    lua_rawgeti(lua, index, i);
    cJSON_AddItemToArray(array, convert(lua, -1, depth, budget));
    lua_pop(lua, 1);
  }
  return array;
}

static cJSON *convert(lua_State *lua, int index, int depth, size_t *budget) {
  index = lua_absindex(lua, index);
  --*budget;
  switch (lua_type(lua, index)) {
  case LUA_TBOOLEAN: return cJSON_CreateBool(lua_toboolean(lua, index));
  case LUA_TNUMBER: return cJSON_CreateNumber(lua_tonumber(lua, index));
  case LUA_TSTRING: return cJSON_CreateString(lua_tostring(lua, index));
  case LUA_TTABLE:
    if (depth < DEEPEST && lua_checkstack(lua, 3)) {
      cJSON *object = convert_object(lua, index, depth + 1, budget);
      return object ? object : convert_array(lua, index, depth + 1, budget);
    }
    return cJSON_CreateNull();
  default: return cJSON_CreateNull();
  }
}

cJSON *values_to_json(lua_State *lua, int index) {
  size_t budget = MOST_VALUES;
  return convert(lua, index, 0, &budget);
}

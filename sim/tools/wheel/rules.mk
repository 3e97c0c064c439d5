# make wheel   build/oomsim-VERSION-py3-none-manylinux....whl, for pip on x86-64 Linux
# It needs Debian or Ubuntu with dpkg-dev and zip, and one of micromamba, mamba and conda. It needs
# no root. The first run fetches a compiler (toolchain.sh) and two libraries (sources.sh).

WHEEL = $(BUILD)/oomsim-$(VERSION)-py3-none-manylinux_2_17_x86_64.manylinux2014_x86_64.whl
WHEEL_BUILD = $(BUILD)/wheel
TOOLCHAIN = $(WHEEL_BUILD)/toolchain
WHEEL_CC = $(TOOLCHAIN)/bin/x86_64-conda-linux-gnu-gcc
# Started by hand, as on clusters with several glibcs, the loader of 2.17 leaves a program's own copy
# of a variable such as stdout empty. So the program keeps no such copies.
WHEEL_CFLAGS = -O2 -mno-direct-extern-access
WHEEL_SOURCES = $(WHEEL_BUILD)/sources
WHEEL_HEADERS = $(WHEEL_SOURCES)/lua/src $(WHEEL_SOURCES)/cjson $(TOOLCHAIN)/include
WHEEL_LIBRARIES = $(WHEEL_BUILD)/lua.o $(WHEEL_BUILD)/cjson.o

.PHONY: wheel

# The ordinary rules build the program, with another compiler and the libraries linked in.
wheel: $(WHEEL_LIBRARIES)
	@rm -rf $(WHEEL_BUILD)/files
	@$(MAKE) --no-print-directory install BUILD=$(WHEEL_BUILD)/program \
	  DESTDIR=$(WHEEL_BUILD)/files PREFIX= CC='$(WHEEL_CC)' LDFLAGS=-s \
	  CFLAGS='$(WHEEL_CFLAGS) -flto=auto' \
	  LIBRARY_CFLAGS='$(addprefix -isystem ,$(WHEEL_HEADERS))' \
	  LIBRARY_LIBS='$(WHEEL_LIBRARIES) $(TOOLCHAIN)/lib/libz.a $(TOOLCHAIN)/lib/libyaml.a'
	@sh sim/tools/wheel/pack.sh $(WHEEL) $(WHEEL_BUILD)/files \
	  $(WHEEL_SOURCES)/licenses/* $(TOOLCHAIN)/licenses/*
	@echo $(WHEEL)

# The flags are those of Debian's own build, so that scenarios see the same Lua.
$(WHEEL_BUILD)/lua.o: $(WHEEL_BUILD)/fetched
	$(call quietly,compile,Lua)$(WHEEL_CC) $(WHEEL_CFLAGS) -DLUA_COMPAT_5_3 -DLUA_USE_POSIX \
	  -r -o $@ $$(LC_ALL=C ls $(WHEEL_SOURCES)/lua/src/*.c)

$(WHEEL_BUILD)/cjson.o: $(WHEEL_BUILD)/fetched
	$(call quietly,compile,cJSON)$(WHEEL_CC) $(WHEEL_CFLAGS) -c -o $@ $(WHEEL_SOURCES)/cjson/cJSON.c

# What was built with other packages or flags is removed.
$(WHEEL_BUILD)/fetched: $(addprefix sim/tools/wheel/,rules.mk toolchain.txt toolchain.sh sources.sh)
	@rm -rf $(WHEEL_BUILD)
	$(call quietly,fetch,$(WHEEL_SOURCES))sh sim/tools/wheel/sources.sh $(WHEEL_SOURCES)
	$(call quietly,fetch,$(TOOLCHAIN))sh sim/tools/wheel/toolchain.sh $(TOOLCHAIN)
	@touch $@

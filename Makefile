# Builds build/cloche. `make test` runs the tests and `make lint` the static checks.
-include local.mk

BUILD ?= build
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

# libcurl and libsolvext are opened on first use: they would double the time that `exec` needs to start.
LINKED := libarchive libseccomp libcap yaml-0.1 zlib libzstd libsolv libcrypto \
          jansson libelf expat sqlite3
WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wvla -Wstrict-prototypes \
            -Wmissing-prototypes
PREPROCESS := -std=gnu11 -D_GNU_SOURCE -Ibuilder -I$(BUILD)/generated \
              $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LINKED) libcurl libsolvext))
COMPILE = $(CC) $(PREPROCESS) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) -pthread \
          -fPIE -fstack-protector-strong -ffunction-sections -MMD -MP
LIBS := -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(LINKED)) -pthread -lm
SANITIZE ?= -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

# builder/LAYER/programs/NAME/ is a small static program that cloche carries inside itself.
PROGRAM_DIRS := $(wildcard builder/*/programs/* builder/feature/*/programs/*)
PROGRAMS := $(addprefix $(BUILD)/programs/,$(notdir $(PROGRAM_DIRS)))
ALL_SOURCES := $(sort $(shell find builder -name '*.c'))
SOURCES := $(filter-out builder/cli/main.c $(addsuffix /%,$(PROGRAM_DIRS)),$(ALL_SOURCES))
ASSETS := $(sort $(shell find rootfs builder -type f \( -path 'rootfs/*' -o -path '*/assets/*' \) \
                         -not -path '*/__pycache__/*'))
COMMANDS := $(patsubst builder/cli/cmd_%.c,%,$(sort $(wildcard builder/cli/cmd_*.c)))

UNIT_SOURCES := $(sort $(wildcard tests/unit/*_test.c))
UNIT_SUPPORT := $(wildcard tests/unit/support/*.c)
UNIT_TESTS := $(UNIT_SOURCES:tests/unit/%.c=$(BUILD)/unit/%)
TEST_TOOLS := $(patsubst tests/tools/%.c,$(BUILD)/tools/%,$(wildcard tests/tools/*.c))

.PHONY: all test test-quick test-programs coverage lint format generated print-flags clean FORCE
.SECONDARY:
all: $(BUILD)/cloche

-include scripts/install.mk

$(BUILD)/cloche: $(BUILD)/obj/builder/cli/main.o $(BUILD)/libcloche.a $(BUILD)/generated/embedded.o
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) $(LDLIBS)

$(BUILD)/libcloche.a: $(SOURCES:%.c=$(BUILD)/obj/%.o) $(BUILD)/generated/files
	@rm -f $@ && $(AR) rcsTP $@ $(filter %.o,$^)

$(BUILD)/obj/%.o: %.c | generated
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

STATIC := -static
# qemu shares this one's process, and needs the low addresses for the programs that it runs.
$(BUILD)/programs/starter $(BUILD)/programs/dispatcher: private STATIC := -static-pie

define program_rule
$(BUILD)/programs/$(notdir $1): $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $1/*.c)) \
                                $(BUILD)/libcloche.a
	@mkdir -p $$(@D)
	$$(CC) $$(STATIC) -s -Wl,--gc-sections -o $$@ $$^ $$(PROGRAM_LIBS) -lseccomp -lcap -lexpat \
	    -pthread
endef
$(BUILD)/programs/backtrace: PROGRAM_LIBS := -Wl,--wrap=dlopen -ldw -lelf -liberty -lz -lzstd -llzma -lbz2
$(foreach dir,$(filter-out %/twin-shim,$(PROGRAM_DIRS)),$(eval $(call program_rule,$(dir))))

# A library for other distributions' programs, so it takes neither this host's libc nor CFLAGS.
$(BUILD)/programs/twin-shim: builder/feature/twins/programs/twin-shim/shim.c | generated
	@mkdir -p $(@D)
	$(CC) $(PREPROCESS) $(WARNINGS) -O2 -fPIC -fno-stack-protector -shared -nostdlib -s \
	    -Wl,-z,lazy,-z,noseparate-code -MMD -MP -MF $@.d -o $@ $<

# These two lists are rewritten only when they change, so that adding or removing a file rebuilds
# what depends on the list and nothing else.
update = @mkdir -p $(@D); printf '%s\n' $1 | cmp -s - $@ || printf '%s\n' $1 > $@
generated: $(BUILD)/generated/commands.inc | $(BUILD)/generated/libraries-checked
$(BUILD)/generated/libraries-checked: scripts/check-libraries
	@CC='$(CC)' PKG_CONFIG='$(PKG_CONFIG)' scripts/check-libraries
	@mkdir -p $(@D) && touch $@
$(BUILD)/generated/commands.inc: FORCE
	$(call update,$(foreach name,$(COMMANDS),'COMMAND($(name))'))
$(BUILD)/generated/files: FORCE
	$(call update,$(ALL_SOURCES) $(ASSETS))

# Part of the key of everything that the store caches: see store_cache_hasher().
$(BUILD)/generated/source-digest: $(sort $(shell find builder -name '*.[ch]')) $(ASSETS) \
                                  $(BUILD)/generated/files
	@cat $^ | sha256sum > $@

$(BUILD)/generated/embedded.o: scripts/embed $(ASSETS) $(PROGRAMS) $(BUILD)/generated/source-digest
	@scripts/embed source-digest=$(BUILD)/generated/source-digest \
	    $(foreach file,$(ASSETS),$(file:builder/%=%)=$(file)) \
	    $(foreach file,$(PROGRAMS),programs/$(notdir $(file))=$(file)) > $(@:.o=.s)
	$(CC) -c -o $@ $(@:.o=.s)

$(BUILD)/sanitized/%.o: %.c | generated
	@mkdir -p $(@D)
	$(COMPILE) $(SANITIZE) -Itests/unit -c -o $@ $<

$(BUILD)/sanitized/libcloche.a: $(SOURCES:%.c=$(BUILD)/sanitized/%.o) $(BUILD)/generated/files
	@rm -f $@ && $(AR) rcsTP $@ $(filter %.o,$^)

# GCC's shared UBSan runtime ignores log_path, which is how the tests find its reports.
$(BUILD)/sanitized/cloche: $(BUILD)/sanitized/builder/cli/main.o $(BUILD)/sanitized/libcloche.a \
                           $(BUILD)/generated/embedded.o
	$(CC) $(SANITIZE) -static-libasan -static-libubsan $(LDFLAGS) -o $@ $^ $(LIBS) $(LDLIBS)

$(BUILD)/unit/%: $(BUILD)/sanitized/tests/unit/%.o $(UNIT_SUPPORT:%.c=$(BUILD)/sanitized/%.o) \
                 $(BUILD)/sanitized/libcloche.a $(BUILD)/generated/embedded.o
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) $(LDFLAGS) -o $@ $^ $(LIBS) -lcmocka $(LDLIBS)

include tests/fuzz/fuzz.mk

# Static, so that tests can run them inside any image.
$(BUILD)/tools/%: tests/tools/%.c
	@mkdir -p $(@D)
	$(COMPILE) -static -o $@ $<

test-programs: $(BUILD)/cloche $(UNIT_TESTS) $(TEST_TOOLS)

test:
	scripts/test

test-quick:
	scripts/test --quick

coverage:
	scripts/coverage

compile_commands.json: generated
	find builder tests -name '*.c' | sort | jq -Rn --arg directory '$(CURDIR)' \
	    --arg command 'cc $(PREPROCESS) -Itests/unit $(WARNINGS) -c ' \
	    '[inputs | {$$directory, file: ., command: ($$command + .)}]' > $@

lint:
	scripts/lint

format:
	clang-format -i $(shell find builder tests -name '*.[ch]')

print-flags:
	@echo $(PREPROCESS) -Itests/unit $(WARNINGS)

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)

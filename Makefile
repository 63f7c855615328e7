BUILD ?= build
CFLAGS ?= -O2 -g

WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef
COMPILE = $(CC) -std=c11 -D_XOPEN_SOURCE=700 -Iinclude -Ilib $(WARNINGS) -pthread -fPIC -fvisibility=hidden -MMD -MP \
	$(CPPFLAGS) $(CFLAGS)

CORE := $(wildcard $(foreach layer,base store store/file calendar state ledger history hooks runner api,lib/$(layer)/*.c))
CORE_OBJECTS := $(CORE:%.c=$(BUILD)/%.o)
SUPPORT_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/support/*.c))
TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/*.c))

all: $(BUILD)/libwpcron.so

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

$(BUILD)/libwpcron.so: $(CORE_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -pthread $^ -ljansson -o $@

$(BUILD)/tests/%: $(BUILD)/tests/%.o $(SUPPORT_OBJECTS) $(CORE_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -pthread $^ -ljansson -lcmocka -o $@

test: $(TESTS)
	@set -e; for test in $^; do $$test; done

.SECONDARY:
.PHONY: all test
-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)

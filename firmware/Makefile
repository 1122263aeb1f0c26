# Builds a controller for each rung; docs/firmware.md lists the targets and variables.
#
# Every target builds afresh. It takes seconds, and file times cannot tell that CONTROLLER or a
# setting has changed: a stale image would be tested in place of the one that was asked for.

HERE := $(patsubst %/,%,$(dir $(lastword $(MAKEFILE_LIST))))

OUT        := $(HERE)/build
CONTROLLER := $(HERE)/pid.c
READS      :=
WRITES     :=
WARNINGS   := -Wall -Wextra -Wno-unused-parameter -Werror
CFLAGS     ?= -O2

ARM_CC          ?= arm-none-eabi-gcc
ARDUINO_BUILDER ?= arduino-builder -hardware /usr/share/arduino/hardware \
                   -hardware /usr/share/arduino-builder -tools /usr/bin
SIMAVR_FLAGS    ?= -isystem /usr/include/simavr -lsimavr
FUZZ_CC         ?= clang
FUZZ_SECONDS    ?= 120

# A fused multiply-add rounds once instead of twice, so targets that have one would disagree.
C99      := -std=c99 -pedantic -ffp-contract=off $(WARNINGS)
CORE     := $(HERE)/protocol.c $(HERE)/number.c
SETTINGS  = -DXILOOP_CONTROLLER=$(firstword $(shell cat $(CONTROLLER) </dev/null | cksum)) \
            $(READS:%=-DXILOOP_READS=%) $(WRITES:%=-DXILOOP_WRITES=%)
FIRMWARE  = $(C99) $(CFLAGS) $(SETTINGS) -I$(HERE) $(CORE) $(CONTROLLER)

.PHONY: host cortex-m uno mega simavr test fuzz

# A build that fails must not leave the previous image to be run.
fresh = mkdir -p "$(OUT)" && rm -f "$(OUT)/$(1)"

host:
	$(call fresh,xiloop-host)
	$(CC) $(FIRMWARE) $(HERE)/ports/host/main.c -lm -o "$(OUT)/xiloop-host"

cortex-m:
	$(call fresh,xiloop-cortex-m.elf)
	$(ARM_CC) -mcpu=cortex-m3 -mthumb -nostartfiles --specs=nano.specs -Wl,--gc-sections \
	    -T $(HERE)/ports/cortex-m/mps2-an385.ld $(FIRMWARE) $(wildcard $(HERE)/ports/cortex-m/*.c) \
	    -lm -o "$(OUT)/xiloop-cortex-m.elf"

# The builder compiles every C file of a sketch, so the sketch is staged with CONTROLLER in place of
# pid.c. Its C flags also reach the Arduino core, which is not C99: the strict pass is a separate one.
# Debian's core does not compile without DECIMAL_DIG.
STAGE = $(OUT)/$@
uno:  MCU  := atmega328p
uno:  FQBN := arduino:avr:uno
mega: MCU  := atmega2560
mega: FQBN := arduino:avr:mega:cpu=atmega2560
uno mega:
	$(call fresh,xiloop-$@.elf)
	avr-gcc -mmcu=$(MCU) -fsyntax-only $(FIRMWARE)
	rm -rf "$(STAGE)/firmware" "$(STAGE)/objects"
	mkdir -p "$(STAGE)/firmware/src" "$(STAGE)/objects"
	cp $(HERE)/firmware.ino $(HERE)/*.h $(CORE) "$(STAGE)/firmware"
	cp $(CONTROLLER) "$(STAGE)/firmware/src"
	$(ARDUINO_BUILDER) -compile -fqbn $(FQBN) -build-path "$$(cd "$(STAGE)/objects" && pwd)" \
	    -prefs=compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__ \
	    -prefs="build.extra_flags=-ffp-contract=off $(SETTINGS) $(filter -D% -I%,$(CFLAGS)) \
	        $(addprefix -iquote,$(abspath $(dir $(CONTROLLER)) $(HERE)))" \
	    "$(STAGE)/firmware/firmware.ino"
	cp "$(STAGE)/objects/firmware.ino.elf" "$(OUT)/xiloop-$@.elf"

simavr:
	$(call fresh,xiloop-simavr)
	$(CC) $(C99) $(CFLAGS) $(HERE)/simavr/main.c $(SIMAVR_FLAGS) -o "$(OUT)/xiloop-simavr"

# $(1) names a file in tests/, and $(2) is what it is built with.
define run_test
	$(CC) $(C99) -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -I$(HERE) \
	    $(HERE)/tests/$(1).c $(2) -lm -o "$(OUT)/test-$(1)"
	"$(OUT)/test-$(1)"
endef

test:
	mkdir -p "$(OUT)"
	$(call run_test,number,$(HERE)/number.c)
	$(call run_test,protocol,$(CORE) -DXILOOP_READS=3 -DXILOOP_WRITES=2)
	$(call run_test,pid,$(HERE)/pid.c)

# The corpus grows from one valid run, and is kept in OUT, as is any input that fails.
fuzz:
	mkdir -p "$(OUT)/corpus"
	printf 'I\nR\nP kp 3.4028235e38\nS -1.4e-45\r\nT 16777217.0 -.5E+3 0.001\n' >"$(OUT)/corpus/seed"
	$(FUZZ_CC) $(C99) -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -I$(HERE) \
	    -DXILOOP_READS=2 -DXILOOP_WRITES=2 $(HERE)/tests/fuzz.c $(CORE) -lm -o "$(OUT)/fuzz"
	"$(OUT)/fuzz" -max_total_time=$(FUZZ_SECONDS) -max_len=400 -len_control=0 -use_value_profile=1 \
	    -artifact_prefix="$(OUT)/" "$(OUT)/corpus"

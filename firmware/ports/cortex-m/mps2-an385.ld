MEMORY
{
    CODE (rx) : ORIGIN = 0x00000000, LENGTH = 4M
    RAM  (rw) : ORIGIN = 0x20000000, LENGTH = 4M
}

ENTRY(on_reset)

SECTIONS
{
    .text      : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > CODE
    .ARM.exidx : { *(.ARM.exidx*) } > CODE
    .data      : ALIGN(8) { *(.data*) } > RAM AT > CODE
    .bss       : ALIGN(8) { *(.bss*) *(COMMON) } > RAM
}

data_image = LOADADDR(.data);
data_start = ADDR(.data);
data_size  = SIZEOF(.data);
bss_start  = ADDR(.bss);
bss_size   = SIZEOF(.bss);
stack_top  = ORIGIN(RAM) + LENGTH(RAM);

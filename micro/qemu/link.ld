/* The firmware gets 256 KB of RAM. The stack lies at its bottom, so that an overflow meets the MPU. */
ENTRY(OnReset)
ram_start = 0x20000000;
stack_top = ram_start + 32K;
free_ram_end = ram_start + 256K;

SECTIONS {
  .vectors 0 : { KEEP(*(.vectors)) }
  .text code_start : {
    *(.text*) *(.rodata*) *(.ARM.extab*)
    . = ALIGN(4);
    constructors_start = .;
    KEEP(*(SORT(.init_array*)))
    constructors_end = .;
  }
  .ARM.exidx : { __exidx_start = .; *(.ARM.exidx*) __exidx_end = .; }
  data_in_flash = ALIGN(8);
  .data stack_top : AT(data_in_flash) { data_start = .; *(.data*) data_end = .; }
  .bss (NOLOAD) : AT(ADDR(.bss)) { bss_start = .; *(.bss*) *(COMMON) bss_end = .; }
  free_ram_start = ALIGN(16);
}
ASSERT(free_ram_start + 16K < free_ram_end, "the firmware leaves too little RAM for a model")
